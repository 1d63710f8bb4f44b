package broker

import (
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"cadmas/internal/config/setting"
)

// embedded is the URL that asks for a server in this process.
const embedded = "embedded"

// Settings say which NATS to use, and how.
type Settings struct {
	URL         string `yaml:"url" doc:"The NATS servers to join, with commas between, or embedded to run one in this process; empty turns NATS off."`
	Listen      string `yaml:"listen" doc:"The address of the embedded server; port 0 takes any free one."`
	Prefix      string `yaml:"prefix" doc:"The start of every subject; deployments with different prefixes share nothing."`
	Credentials string `yaml:"credentials" doc:"The path of a NATS .creds file; a user and password, or a token, go in the URL."`
	TLS         TLS    `yaml:"tls"`
	Events      bool   `yaml:"events" doc:"Publish each decision and outcome as an event."`
	// Concurrency is how many requests on each subject are handled at once. It is no setting.
	Concurrency int `yaml:"-"`
}

// TLS holds the paths of PEM files.
type TLS struct {
	CA   string `yaml:"ca" doc:"The certificates to trust instead of the system's."`
	Cert string `yaml:"cert" doc:"The client certificate, for a server that asks for one."`
	Key  string `yaml:"key" doc:"That certificate's private key."`
}

// DefaultSettings leave NATS off.
func DefaultSettings() Settings {
	return Settings{Listen: "127.0.0.1:4222", Prefix: "cadmas", Concurrency: 1024}
}

// A prefix is one token, and has no underscore, so that it can also start the
// names of streams and no prefix lies inside another.
var validPrefix = regexp.MustCompile(`^[A-Za-z0-9-]{1,64}$`)

// Validate reports the first wrong setting.
func (s Settings) Validate() error {
	switch _, err := s.address(); {
	case err != nil:
		return setting.Errorf("listen", "%q is no address; give an IP address and a port, such as 127.0.0.1:4222", s.Listen)
	case s.URL != "" && !s.embedded() && !validURLs(s.URL):
		// The value may hold a password, so it is not shown.
		return setting.Errorf("url", "it is no NATS address; use embedded, or one such as nats://127.0.0.1:4222")
	case !validPrefix.MatchString(s.Prefix):
		return setting.Errorf("prefix", "%q cannot start a subject; use letters, digits and hyphens, such as cadmas-staging", s.Prefix)
	case (s.TLS.Cert == "") != (s.TLS.Key == ""):
		return setting.Errorf("tls", "cert and key go together; give both or neither")
	case s.embedded() && (s.TLS != TLS{} || s.Credentials != ""):
		return setting.Errorf("url", "the embedded server has no TLS or credentials file; remove those, or run a NATS server of your own")
	}
	return nil
}

// Exposed reports whether an embedded server would be open to other machines.
func (s Settings) Exposed() bool {
	address, _ := s.address()
	return s.embedded() && !address.Addr().IsLoopback()
}

func (s Settings) embedded() bool { return strings.EqualFold(s.URL, embedded) }

func (s Settings) address() (netip.AddrPort, error) {
	switch host, port, _ := net.SplitHostPort(s.Listen); strings.ToLower(host) {
	case "localhost":
		return netip.ParseAddrPort("127.0.0.1:" + port)
	case "":
		return netip.ParseAddrPort("0.0.0.0:" + port)
	}
	return netip.ParseAddrPort(s.Listen)
}

func validURLs(list string) bool {
	for one := range strings.SplitSeq(list, ",") {
		if one = strings.TrimSpace(one); !strings.Contains(one, "://") {
			one = "nats://" + one
		}
		u, err := url.Parse(one)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return false
		}
	}
	return true
}
