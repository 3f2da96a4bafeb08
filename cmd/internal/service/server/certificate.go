package server

import (
	"bytes"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"sync"

	"github.com/pannier/pannier/errcode"
)

// CertificateFiles returns a value for [Config.Certificate] that follows a pair of
// PEM files, so that a renewed certificate needs no restart. While the files are
// unreadable or do not match, as in the middle of a renewal, it logs that once
// and serves the last good pair. Its error is STORE_MISCONFIGURED.
func CertificateFiles(certFile, keyFile string, log *slog.Logger) (func(*tls.ClientHelloInfo) (*tls.Certificate, error), error) {
	p := &pemPair{certFile: certFile, keyFile: keyFile}
	if _, err := p.reload(); err != nil {
		return nil, errcode.Wrap(errcode.StoreMisconfigured, err, "--tls-cert and --tls-key must be a matching pair of PEM files")
	}
	var mu sync.Mutex
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if changed, err := p.reload(); err != nil {
			log.Warn("the TLS files have changed and cannot be used", "error", err)
		} else if changed {
			log.Info("the TLS certificate was reloaded")
		}
		return p.current, nil
	}, nil
}

type pemPair struct {
	certFile, keyFile string
	certPEM, keyPEM   []byte // as last read, whether or not they could be used
	current           *tls.Certificate
}

// reload compares the files' contents, which costs far less than the handshake
// that asks, and does not depend on how the files were replaced.
func (p *pemPair) reload() (changed bool, err error) {
	certPEM, certErr := os.ReadFile(p.certFile)
	keyPEM, keyErr := os.ReadFile(p.keyFile)
	if p.current != nil && bytes.Equal(certPEM, p.certPEM) && bytes.Equal(keyPEM, p.keyPEM) {
		return false, nil
	}
	p.certPEM, p.keyPEM = certPEM, keyPEM
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return true, errors.Join(certErr, keyErr, err)
	}
	p.current = &pair
	return true, nil
}
