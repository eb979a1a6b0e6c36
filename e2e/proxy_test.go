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

// A proxy stands in front of a server, and counts the bytes that the server returns.
type proxy struct {
	// certificate is the path of its self-signed certificate, if it speaks TLS.
	address, certificate string
	returned             atomic.Int64
}

func startProxy(t *testing.T, server string) *proxy {
	return serveProxy(t, must(net.Listen("tcp", "127.0.0.1:0")), server)
}

func startTLSProxy(t *testing.T, server string) *proxy {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	p := serveProxy(t, must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
	})), server)
	p.certificate = writeFile(t, "ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	return p
}

func serveProxy(t *testing.T, listener net.Listener, server string) *proxy {
	t.Cleanup(func() { listener.Close() })
	p := &proxy{address: listener.Addr().String()}
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			go p.relay(caller, must(net.DialTCP("tcp", nil, must(net.ResolveTCPAddr("tcp", server)))))
		}
	}()
	return p
}

// relay runs until the server closes. A broken connection shows in the caller's result.
// It reads all that the server sends, since closing earlier resets the connection,
// and clickhouse-local, unlike clickhouse-server, aborts on a reset.
func (p *proxy) relay(caller net.Conn, server *net.TCPConn) {
	defer caller.Close()
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, caller)
		_ = server.CloseWrite()
	}()
	_, _ = io.Copy(io.MultiWriter(p, caller), server)
	_, _ = io.Copy(io.Discard, server)
}

func (p *proxy) Write(data []byte) (int, error) {
	p.returned.Add(int64(len(data)))
	return len(data), nil
}
