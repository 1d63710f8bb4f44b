package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"cadmas/internal/testkit"
)

// certify writes a new self-signed certificate for loopback, and returns a client that trusts it alone.
func certify(t *testing.T, certFile, keyFile string) *tls.Config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	public, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), x509.NewCertPool()
	must(t, os.WriteFile(certFile, public, 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600))
	roots.AppendCertsFromPEM(public)
	return &tls.Config{RootCAs: roots}
}

func TestHTTPSFollowsARenewedCertificate(t *testing.T) {
	t.Parallel()
	cert, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	certify(t, cert, key)
	output, _ := testkit.Run(t, "serve", "--listen", "127.0.0.1:0", "--data", t.TempDir(), "--tls-cert", key, "--tls-key", cert)
	wantAll(t, output, "--tls-cert", "give a certificate and its key")

	s := testkit.Start(t, testkit.Serve{Args: []string{"--tls-cert", cert, "--tls-key", key}})
	refused(t, s, []string{"brake"}, "SSL_CERT_FILE")
	if runtime.GOOS == "linux" { // other systems ask their own store of authorities
		trusting := testkit.Command(t, "brake", "--url", s.URL)
		trusting.Env = append(trusting.Env, "SSL_CERT_FILE="+cert)
		answer, _ := trusting.CombinedOutput()
		wantAll(t, string(answer), "is in live mode")
	}

	renewed := certify(t, cert, key)
	testkit.Eventually(t, "the renewed certificate", func() bool {
		conn, err := tls.Dial("tcp", strings.TrimPrefix(s.URL, "https://"), renewed)
		return err == nil && conn.Close() == nil
	})
}
