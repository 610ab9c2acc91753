// Package apiserver is the seam between the harness and the Kubernetes API
// servers that it runs on. Requests and responses are plain bytes, so the
// harness treats an in-process server and a real kube-apiserver alike.
//
// Call every method from outside a testing/synctest bubble: the servers keep
// goroutines, channels and sockets that live on wall time.
package apiserver

import (
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Phase is a stage of admission.
type Phase string

// The phases of admission, in the order in which a write passes them.
const (
	Mutating   Phase = "mutating"
	Validating Phase = "validating"
)

// AdmitFunc stands for all the admission webhooks of one phase. A nil response
// allows the write unchanged. The patch of a mutating response is a JSON patch
// against the request's object. It may block for as long as it likes, and may
// be called from any goroutine. A server that finds the object changed once
// admission returns may start the write over and call it again.
type AdmitFunc func(Phase, *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse

// ConvertFunc stands for a CRD's conversion webhook: it returns a custom resource
// in another API version. Like an [AdmitFunc], it may block.
type ConvertFunc func(document []byte, apiVersion string) ([]byte, error)

// Request is one call to the Kubernetes API. It is never a watch.
type Request struct {
	Method string
	// URI is the path and the query.
	URI         string
	Accept      string
	ContentType string
	// UserAgent names the field manager of a write that does not name its own.
	UserAgent string
	Body      []byte
	// Admit is nil when the request passes no webhooks.
	Admit AdmitFunc
	// Convert is called if the request needs a conversion webhook. With nil,
	// such a request fails.
	Convert ConvertFunc
}

// Response is the API server's answer, whether a success or a Status.
type Response struct {
	Status int
	// Header holds Content-Type, Retry-After and Warning only.
	Header http.Header
	Body   []byte
}

// Cluster is one isolated set of Kubernetes objects.
type Cluster interface {
	// Do serves a request. An error means that the server could not be asked;
	// a refusal is a Response. Do is re-entrant: other reads and writes are
	// served while a request's Admit or Convert blocks.
	Do(Request) (Response, error)
	// Definitions returns the CRDs that the cluster serves now. It may be called
	// from inside a bubble, and the map must not be changed.
	Definitions() Definitions
	// Stored returns a custom resource in the version in which it is stored, with
	// its resource version, or nil if there is none. It converts nothing.
	Stored(resource schema.GroupResource, namespace, name string) ([]byte, error)
	// Close discards the cluster's objects.
	Close() error
}

// Backend makes clusters that all start with the same kinds.
type Backend interface {
	// Open returns a cluster that holds the default namespaces and nothing
	// else. Several may be open at once.
	Open() (Cluster, error)
	// Close stops the backend. Its clusters must not be used afterwards.
	Close() error
}

// NewResponse returns a response with only those headers that both servers set alike.
func NewResponse(status int, header http.Header, body []byte) Response {
	kept := http.Header{"Content-Type": header["Content-Type"]}
	for _, name := range []string{"Retry-After", "Warning"} {
		if values := header[name]; values != nil {
			kept[name] = values
		}
	}
	return Response{Status: status, Header: kept, Body: body}
}
