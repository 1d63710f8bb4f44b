package httpapi

import (
	"crypto/tls"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"cadmas/internal/config/setting"
)

// rereadEvery is how long a renewed certificate can go unnoticed.
const rereadEvery = time.Second

// Listen opens the address, with TLS if there is a certificate, and returns its URL.
func Listen(s Settings, log *slog.Logger) (_ net.Listener, url string, _ error) {
	pair := &keyPair{files: s.TLS, log: log}
	if s.TLS.Cert != "" {
		if err := pair.read(); err != nil {
			return nil, "", setting.Errorf("tls.cert", "%v; give a certificate and its key, as PEM files", err)
		}
	}
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return nil, "", setting.Errorf("listen", "%v; choose another address with --listen", err)
	}
	if s.TLS.Cert == "" {
		return listener, "http://" + listener.Addr().String(), nil
	}
	// A client that can speak both keeps to HTTP/1.1, so that the limit on connections bounds its requests.
	config := &tls.Config{GetCertificate: pair.get, NextProtos: []string{"http/1.1", "h2"}}
	return tls.NewListener(listener, config), "https://" + listener.Addr().String(), nil
}

// keyPair follows a certificate's files as they are renewed.
type keyPair struct {
	files   TLS
	log     *slog.Logger
	current atomic.Pointer[tls.Certificate]
	readAt  atomic.Pointer[time.Time]
}

func (p *keyPair) read() error {
	p.readAt.Store(new(time.Now()))
	certificate, err := tls.LoadX509KeyPair(p.files.Cert, p.files.Key)
	if err == nil {
		p.current.Store(&certificate)
	}
	return err
}

func (p *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if time.Since(*p.readAt.Load()) > rereadEvery {
		if err := p.read(); err != nil {
			p.log.Warn("could not read the certificate again, so the last good one stays", "error", err)
		}
	}
	return p.current.Load(), nil
}
