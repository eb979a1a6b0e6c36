//go:build e2e

package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// A tlsProxy puts TLS in front of a server, and counts the bytes that the server returns.
type tlsProxy struct {
	// certificate is the path of its self-signed certificate.
	address, certificate string
	returned             atomic.Int64
}

func startTLSProxy(t *testing.T, server string) *tlsProxy {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
	}))
	t.Cleanup(func() { listener.Close() })
	p := &tlsProxy{
		address:     listener.Addr().String(),
		certificate: writeFile(t, "ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
	}
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			go p.relay(caller, must(net.Dial("tcp", server)))
		}
	}()
	return p
}

// relay runs until either side closes. A broken connection shows in the caller's result.
func (p *tlsProxy) relay(caller, server net.Conn) {
	defer caller.Close()
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, caller)
	}()
	_, _ = io.Copy(io.MultiWriter(p, caller), server)
}

func (p *tlsProxy) Write(data []byte) (int, error) {
	p.returned.Add(int64(len(data)))
	return len(data), nil
}
