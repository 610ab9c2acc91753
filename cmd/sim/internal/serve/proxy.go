package serve

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/azsim/azsim/fakearm"
)

// azureHosts are the names of the public cloud that the fake answers to.
var azureHosts = []string{fakearm.Host, "login.microsoftonline.com"}

// A proxy leads clients that have no endpoint setting to the fake. It is also a
// net.Listener, of the tunnels to Azure's hosts. It refuses any other host, and dials nothing.
type proxy struct {
	listener   net.Listener
	server     *http.Server
	tunnels    chan net.Conn
	closed     chan struct{}
	markClosed func()

	// notes is told once of each host that is refused.
	notes   *log.Logger
	refused sync.Map
}

func newProxy(notes io.Writer) (*proxy, error) {
	listener, err := net.Listen("tcp", DefaultListen)
	if err != nil {
		return nil, err
	}
	p := &proxy{listener: listener, tunnels: make(chan net.Conn), closed: make(chan struct{}), notes: log.New(notes, "sim: ", 0)}
	p.server = &http.Server{Handler: p, ReadTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	p.markClosed = sync.OnceFunc(func() { close(p.closed) })
	go func() { _ = p.server.Serve(listener) }() // it ends when the proxy is closed
	return p, nil
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host, isHTTPS := strings.CutSuffix(strings.ToLower(r.Host), ":443")
	if r.Method != http.MethodConnect || !isHTTPS || !slices.Contains(azureHosts, host) {
		message := fmt.Sprintf("a request to %.200q was refused: the command can reach only the fake", host)
		if _, told := p.refused.LoadOrStore(host, true); !told {
			p.notes.Print(message)
		}
		http.Error(w, message, http.StatusForbidden)
		return
	}
	tunnel, _, err := http.NewResponseController(w).Hijack() // a client sends no more until it has the answer
	if err != nil {
		return
	}
	_, _ = io.WriteString(tunnel, "HTTP/1.1 200 OK\r\n\r\n") // if this fails, so does the handshake
	select {
	case p.tunnels <- tunnel:
	case <-p.closed:
		_ = tunnel.Close()
	}
}

// Accept returns the next tunnel.
func (p *proxy) Accept() (net.Conn, error) {
	select {
	case tunnel := <-p.tunnels:
		return tunnel, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Close gives up the port. Tunnels that were accepted stay open.
func (p *proxy) Close() error {
	p.markClosed()
	return p.server.Close()
}

// Addr is where clients find the proxy.
func (p *proxy) Addr() net.Addr { return p.listener.Addr() }
