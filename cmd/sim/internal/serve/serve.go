// Package serve offers a fake Azure over HTTPS, with routes under /_sim that
// steer it. It forwards nothing.
package serve

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/internal/output"
)

// DefaultListen is a free port on loopback.
const DefaultListen = "127.0.0.1:0"

// clientID is the one client whose secret is checked, so that a test can get it wrong.
const clientID = "00000000-0000-0000-0000-0000000000c1"

// Config says how to serve.
type Config struct {
	// Listen is a TCP address. Without a host it is on loopback; empty means DefaultListen.
	Listen string
	// Manual stops the clock, so that only /_sim/clock/advance moves it.
	Manual bool
	// Azure configures the fake. Its Now, TokenKey and Secrets are replaced, and it names no real domain.
	Azure fakearm.Options
	// ReadTimeout is how long a client may take to send a request. Zero means 30 seconds.
	ReadTimeout time.Duration
}

// Server is a listening fake.
type Server struct {
	// URL is where the server listens, and CAFile holds the authority that signed its certificate.
	URL, CAFile string
	// Token is a bearer token that never expires. The /_sim routes accept no other.
	Token string

	secret   string
	listener net.Listener
	http     *http.Server
	azure    *fakearm.Server
	// proxy is set while a command runs.
	proxy *proxy
	// envFile is the one to remove, if any.
	envFile     string
	stopSweeper func()
}

// Listen opens the port and writes the CA file. [Server.Serve], [Server.Run] or [Server.Close] has to follow.
func Listen(config Config) (_ *Server, err error) {
	host, port, err := SplitListen(config.Listen)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	s := &Server{listener: listener, secret: rand.Text(), stopSweeper: func() {}}
	defer func() {
		if err != nil {
			_ = s.Close() // the first error says more
		}
	}()
	if ip := net.ParseIP(host); ip != nil && ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	s.URL = "https://" + net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	certificate, authority, err := newCertificate(host)
	if err != nil {
		return nil, fmt.Errorf("making a certificate: %w", err)
	}
	folder, err := os.MkdirTemp("", "sim-serve-")
	if err != nil {
		return nil, err
	}
	s.CAFile = filepath.Join(folder, "ca.pem")
	// The folder must be open to a client that runs as another user; the file is no secret.
	if err := errors.Join(os.Chmod(folder, 0o755), output.WriteFile(s.CAFile, authority, 0o644)); err != nil {
		return nil, err
	}

	clock := newClock(config.Manual, config.Azure.Speed)
	config.Azure.Now, config.Azure.TokenKey = clock.now, []byte(rand.Text())
	config.Azure.Secrets = map[string]string{clientID: s.secret}
	config.Azure.InvalidDomains = true
	s.azure = fakearm.New(config.Azure)
	token, err := s.azure.Credential("sim").GetToken(context.Background(), policy.TokenRequestOptions{})
	if err != nil {
		return nil, err
	}
	s.Token = token.Token
	s.http = &http.Server{
		Handler:     withControl(s.azure, clock, s.Token),
		TLSConfig:   &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
		ReadTimeout: cmp.Or(config.ReadTimeout, 30*time.Second), IdleTimeout: 10 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: log.New(io.Discard, "", 0), // failed handshakes are the client's to report
	}
	return s, nil
}

// SplitListen checks an address and returns its host and port.
func SplitListen(address string) (host, port string, err error) {
	if address == "" {
		address = DefaultListen
	}
	if host, port, err = net.SplitHostPort(address); err != nil {
		return "", "", fmt.Errorf("%w; want HOST:PORT or :PORT", err)
	}
	if _, err := net.LookupPort("tcp", port); err != nil {
		return "", "", fmt.Errorf("address %s: the port must be between 0 and 65535", address)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return host, port, nil
}

// Serve answers requests until ctx ends, and then closes the server.
func (s *Server) Serve(ctx context.Context) error {
	stop := context.AfterFunc(ctx, func() { _ = s.http.Close() }) // ServeTLS reports what matters
	defer stop()
	if s.proxy != nil {
		go func() { _ = s.http.ServeTLS(s.proxy, "", "") }() // it ends as the other does
	}
	err := s.http.ServeTLS(s.listener, "", "")
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, s.Close())
}

// Close gives up the ports and removes the server's files.
func (s *Server) Close() error {
	defer s.stopSweeper()
	_ = s.listener.Close() // serving closes it too
	if s.proxy != nil {
		_ = s.proxy.Close()
	}
	if s.CAFile == "" {
		return nil
	}
	return errors.Join(s.removeEnvFile(), os.RemoveAll(s.folder()))
}

// folder holds the server's files.
func (s *Server) folder() string { return filepath.Dir(s.CAFile) }
