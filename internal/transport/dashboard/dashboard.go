// Package dashboard serves the operator's web page. The page is static and holds
// no data: it reads the HTTP API as any client does, with the token if one is set.
package dashboard

import (
	"embed"
	"net/http"
)

//go:embed index.html assets
var files embed.FS

// policy lets the page load only its own files and call only its own sidecar,
// and makes the browser refuse any script that would parse text as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the page at / and its files under /assets/.
func Handler() http.Handler {
	server := http.FileServerFS(files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache")
		server.ServeHTTP(w, r)
	})
}
