// Package offline keeps linked controllers off the network. A client that was not
// given the run's transport would otherwise reach the real host, and on a laptop
// with credentials that could be real Azure.
//
// Go has no one place at which to stop every dial, so this takes four: the Azure
// SDK's default client, copies of http.DefaultTransport, name look-ups, and
// whatever carries one of the run's contexts. Only a dial to a bare IP address, with
// a transport and a context of its own, gets past them all.
package offline

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	azruntime "github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/azsim/azsim/harness/internal/bubble"
)

// A Refuse is told of a host that code in the bubble tried to reach. It ends the
// run, and returns the error for that code.
type Refuse func(host string) error

var current atomic.Pointer[Refuse]

// Guard watches the SDK's default client and name look-ups until restore is
// called. Call both outside the bubble. Code outside it is not affected.
func Guard(refuse Refuse) (restore func()) {
	prepare()
	usual := net.DefaultResolver
	current.Store(&refuse)
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, server string) (net.Conn, error) {
		if !bubble.Inside() {
			return new(net.Dialer).DialContext(ctx, network, server)
		}
		conn, _ := net.Pipe()
		return nameServer{conn, refuse}, nil
	}}
	return func() {
		net.DefaultResolver = usual
		current.Store(nil)
	}
}

var prepare = sync.OnceFunc(func() {
	client := defaultAzureClient()
	client.Transport = guarded{client.Transport}

	// The first look-up makes channels that all later ones use, so it must not be in a bubble.
	noServer := func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }
	_, _ = (&net.Resolver{PreferGo: true, Dial: noServer}).LookupHost(context.Background(), "azsim.invalid.")
})

// defaultAzureClient returns the client that the SDK uses when options name no
// transport. It is internal to the SDK, but it ends every pipeline that has no other.
func defaultAzureClient() *http.Client {
	policies := reflect.ValueOf(azruntime.NewPipeline("azsim", "v0", azruntime.PipelineOptions{}, nil)).FieldByName("policies")
	client := policies.Index(policies.Len() - 1).Elem().Field(0).Elem()
	if client.Type() != reflect.TypeFor[*http.Client]() {
		panic("this version of azcore is not supported: its default transport is a " + client.Type().String())
	}
	return (*http.Client)(client.UnsafePointer())
}

type guarded struct{ next http.RoundTripper }

func (g guarded) RoundTrip(r *http.Request) (*http.Response, error) {
	if refuse := current.Load(); refuse != nil && bubble.Inside() {
		return nil, (*refuse)(r.URL.Host)
	}
	return g.next.RoundTrip(r)
}

// A nameServer reads the name out of a query, and answers none.
type nameServer struct {
	net.Conn
	refuse Refuse
}

func (s nameServer) Write(query []byte) (int, error) {
	const lengthSize = 2 // as over TCP
	var message dnsmessage.Message
	if err := message.Unpack(query[lengthSize:]); err != nil {
		return 0, err
	}
	return 0, s.refuse(strings.TrimSuffix(message.Questions[0].Name.String(), "."))
}

// Context returns a context with which no connection can be made. The hooks that
// tell of one cannot return an error, so they end the goroutine that is making it.
func Context(ctx context.Context, refuse Refuse) context.Context {
	stop := func(host string) {
		_ = refuse(host)
		runtime.Goexit()
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:      stop,
		ConnectStart: func(_, address string) { stop(address) },
	})
}

// Transport returns one that hands every request to next, to be the default
// transport. It is an *http.Transport because code asserts so in order to clone
// it. A clone would dial, and is refused.
func Transport(next http.RoundTripper, refuse Refuse) *http.Transport {
	t := &http.Transport{
		TLSNextProto: map[string]func(string, *tls.Conn) http.RoundTripper{}, // or HTTP/2 would claim "https"
		DialContext:  func(_ context.Context, _, address string) (net.Conn, error) { return nil, refuse(address) },
	}
	t.RegisterProtocol("http", next)
	t.RegisterProtocol("https", next)
	return t
}
