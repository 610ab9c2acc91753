// Package serve offers a fake Azure over HTTPS, with routes under /_sim that
// steer it. It never makes a request of its own.
package serve

import (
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
	"strings"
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
	// Azure configures the fake. Its Now, TokenKey and Secrets are replaced.
	Azure fakearm.Options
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
}

// Listen opens the port and writes the CA file. [Server.Serve] has to follow, or [Server.Close].
func Listen(config Config) (_ *Server, err error) {
	host, port, err := SplitListen(config.Listen)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	s := &Server{listener: listener, secret: rand.Text()}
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
	azure := fakearm.New(config.Azure)
	token, err := azure.Credential("sim").GetToken(context.Background(), policy.TokenRequestOptions{})
	if err != nil {
		return nil, err
	}
	s.Token = token.Token
	s.http = &http.Server{
		Handler:           withControl(azure, clock, s.Token),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 10 * time.Minute, MaxHeaderBytes: 64 << 10,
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
	err := s.http.ServeTLS(s.listener, "", "")
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, s.Close())
}

// Close gives up the port and removes the CA file.
func (s *Server) Close() error {
	_ = s.listener.Close() // serving closes it too
	if s.CAFile == "" {
		return nil
	}
	return os.RemoveAll(filepath.Dir(s.CAFile))
}

// Environment returns the shell lines that point clients at the server.
func (s *Server) Environment() []byte {
	var lines []byte
	for _, variable := range [][2]string{
		{"SIM_ARM_URL", s.URL},
		{"SIM_CA_FILE", s.CAFile},
		{"SIM_TOKEN", s.Token},
		{"AZURE_RESOURCE_MANAGER_ENDPOINT", s.URL},
		{"AZURE_RESOURCE_MANAGER_AUDIENCE", s.URL},
		{"AZURE_AUTHORITY_HOST", s.URL},
		// With any other tenant, MSAL asks login.microsoftonline.com to vouch for the authority.
		{"AZURE_TENANT_ID", "adfs"},
		{"AZURE_CLIENT_ID", clientID},
		{"AZURE_CLIENT_SECRET", s.secret},
		{"AZURE_SUBSCRIPTION_ID", fakearm.Subscription},
		// This keeps a default credential chain from probing the instance metadata service.
		{"AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential"},
	} {
		lines = fmt.Appendf(lines, "export %s='%s'\n", variable[0], strings.ReplaceAll(variable[1], "'", `'\''`))
	}
	return lines
}
