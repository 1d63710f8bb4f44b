package httpapi

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"cadmas/internal/contract"
)

// guard keeps out callers without the token, and web pages of other origins.
func guard(s Settings) gin.HandlerFunc {
	origins := http.NewCrossOriginProtection()
	return func(c *gin.Context) {
		switch host := (&url.URL{Host: c.Request.Host}).Hostname(); {
		case origins.Check(c.Request) != nil:
			fail(c, contract.ForbiddenOrigin.Errorf("a web page of another origin cannot write to the sidecar; call it from a server"))
		case s.Token != "" && !carries(c.Request, s.Token):
			c.Header("WWW-Authenticate", `Bearer realm="cadmas"`)
			fail(c, contract.Unauthorized.Errorf("the token is missing or wrong; send the header Authorization: Bearer TOKEN"))
		case s.Token == "" && !s.AllowUnauthenticated && !isLoopback(host):
			// A page can point its own name at this machine, and so look same-origin.
			fail(c, contract.ForbiddenOrigin.Errorf("the Host header is %.80q; without a token, call the sidecar as localhost or 127.0.0.1", host))
		}
	}
}

func carries(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1
}
