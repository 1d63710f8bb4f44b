package httpapi

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"cadmas/internal/config/setting"
)

// Settings say where the API listens and who may use it.
type Settings struct {
	Listen               string `yaml:"listen" doc:"The address to serve HTTP on; port 0 takes any free one."`
	Token                string `yaml:"token" doc:"The bearer token that every request must carry. Any address but loopback needs one."`
	AllowUnauthenticated bool   `yaml:"allow_unauthenticated" doc:"Serve other machines, and other host names, without a token."`
	TLS                  TLS    `yaml:"tls"`
}

// TLS turns on HTTPS.
type TLS struct {
	Cert string `yaml:"cert" doc:"A PEM file with the certificate and its chain, to serve HTTPS; a renewed one needs no restart."`
	Key  string `yaml:"key" doc:"The PEM file with its private key."`
}

// DefaultSettings serve this machine alone.
func DefaultSettings() Settings { return Settings{Listen: "127.0.0.1:7480"} }

// Validate reports the first wrong setting.
func (s Settings) Validate() error {
	host, port, err := net.SplitHostPort(s.Listen)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	switch {
	case err != nil:
		return setting.Errorf("listen", "%q is no address; give a host and a port, such as 127.0.0.1:7480", s.Listen)
	case strings.ContainsFunc(s.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return setting.Errorf("token", "it has a space, a line break or a character outside ASCII, which a header cannot carry; remove that")
	case s.TLS.Cert != "" && s.TLS.Key == "":
		return setting.Errorf("tls.cert", "it has no key; set tls.key too")
	case s.TLS.Cert == "" && s.TLS.Key != "":
		return setting.Errorf("tls.key", "it has no certificate; set tls.cert too")
	case !isLoopback(host) && s.Token == "" && !s.AllowUnauthenticated:
		return setting.Errorf("listen", "%s is open to other machines; set a token (CADMAS_TOKEN), or waive it with --allow-unauthenticated", s.Listen)
	}
	return nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
