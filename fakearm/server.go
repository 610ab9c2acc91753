// Package fakearm is a fake Azure Resource Manager.
package fakearm

import (
	"errors"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
)

// Host is the name that clients address. It is never dialled.
const Host = "management.azure.com"

// Server is the fake. Only its signatures exist so far.
type Server struct{}

// Fault is an injected rule.
type Fault struct{}

// Injector applies request effects in front of any transport.
type Injector struct{ next http.RoundTripper }

var errUnbuilt = errors.New("fakearm: not built yet")

func New(Options) *Server                                          { return &Server{} }
func (s *Server) ServeHTTP(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(501) }
func (s *Server) RoundTrip(*http.Request) (*http.Response, error)  { return nil, errUnbuilt }
func (s *Server) Do(*http.Request) (*http.Response, error)         { return nil, errUnbuilt }
func (s *Server) Credential(string) azcore.TokenCredential         { return &fake.TokenCredential{} }
func (s *Server) ClientOptions() *arm.ClientOptions {
	return &arm.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: s}}
}
func (s *Server) Observer() http.RoundTripper      { return s }
func (s *Server) Outsider() http.RoundTripper      { return s }
func (s *Server) NextChange() (time.Time, bool)    { return time.Time{}, false }
func (s *Server) Sync()                            {}
func (s *Server) Resources() []Resource            { return nil }
func (s *Server) Resource(string) (Resource, bool) { return Resource{}, false }
func (s *Server) Operations() []Operation          { return nil }
func (s *Server) Buckets() []Bucket                { return nil }
func (s *Server) Requests() []Request              { return nil }
func (s *Server) Inject(Rule) (*Fault, error)      { return nil, errUnbuilt }
func (s *Server) Evict(id string) error            { return errUnbuilt }
func (f *Fault) Hits() int                         { return 0 }
func (f *Fault) Release()                          {}
func (f *Fault) Remove()                           {}
func NewInjector(next http.RoundTripper, seed uint64, onEvent func(Event)) *Injector {
	return &Injector{next}
}
func (i *Injector) Inject(Rule) (*Fault, error)                       { return nil, errUnbuilt }
func (i *Injector) RoundTrip(r *http.Request) (*http.Response, error) { return i.next.RoundTrip(r) }
func (i *Injector) As(caller string) http.RoundTripper                { return i }
