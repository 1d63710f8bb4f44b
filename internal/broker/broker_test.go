package broker

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"cadmas/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// certificate returns one that is its own authority, for server and client alike.
func certificate(t *testing.T) TLS {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	write := func(kind string, der []byte) string {
		return testkit.WriteFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	cert := write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, public, private)))
	return TLS{CA: cert, Cert: cert, Key: write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))}
}

// guardedServer asks for a client certificate and for a user's credentials.
func guardedServer(t *testing.T) (s Settings) {
	operator, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	accounts := &server.MemAccResolver{}
	_ = accounts.Store(must(account.PublicKey()), must(jwt.NewAccountClaims(must(account.PublicKey())).Encode(operator)))
	token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	s.Credentials, s.TLS = testkit.WriteFile(t, "user.creds", string(must(jwt.FormatUserConfig(token, must(user.Seed()))))), certificate(t)
	srv := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, TLSTimeout: 60, AuthTimeout: 60,
		TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: accounts,
		TLSConfig: must(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: s.TLS.Cert, KeyFile: s.TLS.Key, CaFile: s.TLS.CA, Verify: true})),
	}))
	srv.Start()
	t.Cleanup(srv.Shutdown)
	s.URL = srv.ClientURL()
	return s
}

func TestCredentialsAndCertificatesAreUsedAndTheirLackIsNamed(t *testing.T) {
	right, options := guardedServer(t), Options{Log: slog.New(slog.DiscardHandler)}
	for _, c := range []struct {
		name     string
		settings Settings
		problem  string
	}{
		{"with both", right, ""},
		{"without credentials", Settings{URL: right.URL, TLS: right.TLS}, "authorization"},
		{"without the authority", Settings{URL: right.URL, Credentials: right.Credentials}, "certificate"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := must(Connect(c.settings, options))
			defer b.Close()
			testkit.Eventually(t, "the connection or its problem", func() bool {
				if err := b.Err(); err != nil {
					return c.problem != "" && strings.Contains(strings.ToLower(err.Error()), c.problem)
				}
				return c.problem == ""
			})
		})
	}
	right.Credentials += ".missing"
	if _, err := Connect(right, options); err == nil || !strings.Contains(err.Error(), "nats.credentials") {
		t.Errorf("a missing file gave %v", err)
	}
}
