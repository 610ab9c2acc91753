package gateway

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/internal/bubble"
)

// A Server is an API server backend as runs see it: outside the bubble, with the
// answers that never change remembered. It outlives any one run.
type Server struct {
	backend  apiserver.Backend
	executor *bubble.Executor
	crds     []*object

	mu      sync.Mutex
	answers map[string]reply
}

// NewServer returns the server of a backend that starts with crds.
func NewServer(backend apiserver.Backend, executor *bubble.Executor, crds []*apiextensionsv1.CustomResourceDefinition) *Server {
	s := &Server{backend: backend, executor: executor, answers: map[string]reply{}}
	for _, crd := range crds {
		s.crds = append(s.crds, initialCRD(crd))
	}
	return s
}

// do sends a request to one of the backend's clusters. Its Admit and Convert
// are run inside the bubble.
func (s *Server) do(store apiserver.Cluster, r apiserver.Request) (answer reply) {
	s.executor.Outside(func(inside func(func())) {
		if admit := r.Admit; admit != nil {
			r.Admit = func(phase apiserver.Phase, review *admissionv1.AdmissionRequest) (response *admissionv1.AdmissionResponse) {
				inside(func() { response = admit(phase, review) })
				return response
			}
		}
		if convert := r.Convert; convert != nil {
			r.Convert = func(document []byte, apiVersion string) (converted []byte, err error) {
				inside(func() { converted, err = convert(document, apiVersion) })
				return converted, err
			}
		}
		response, err := store.Do(r)
		answer = reply{status: response.Status, header: response.Header, body: response.Body, err: err}
	})
	return answer
}

func (s *Server) get(store apiserver.Cluster, uri string) reply {
	return s.do(store, apiserver.Request{Method: http.MethodGet, URI: uri, Accept: runtime.ContentTypeJSON})
}

// remembered returns the last successful answer under key, or else asks.
func (s *Server) remembered(key string, ask func() reply) reply {
	s.mu.Lock()
	answer, known := s.answers[key]
	s.mu.Unlock()
	if known {
		return answer
	}
	if answer = ask(); answer.succeeded() {
		s.mu.Lock()
		s.answers[key] = answer
		s.mu.Unlock()
	}
	return answer
}

// discover serves the paths that name no resource.
func (s *Server) discover(store apiserver.Cluster, q *request) reply {
	if strings.Trim(q.path, "/") == "" { // a health probe; the real answer depends on the server
		return success([]byte("{}"))
	}
	ask := func() reply {
		return s.do(store, apiserver.Request{Method: http.MethodGet, URI: q.path, Accept: q.accept})
	}
	parts := strings.Split(strings.Trim(q.path, "/"), "/")
	if parts[0] == "openapi" || parts[0] == "apis" && (len(parts) == 1 || store.Definitions().HasGroup(parts[1])) {
		return ask() // it depends on the cluster's CRDs
	}
	return s.remembered(q.path+" "+q.accept, ask)
}

// describe returns the kind of a request's resource. It is the server, or the
// CRD, that says whether the resource exists and can be selected by the request's fields.
func (s *Server) describe(store apiserver.Cluster, q *request) (schema.GroupVersionKind, reply) {
	selector, err := fields.ParseSelector(q.query.Get("fieldSelector"))
	if err != nil {
		return schema.GroupVersionKind{}, refusal(apierrors.NewBadRequest(err.Error()))
	}
	if kind := reviewKind(q.resource); kind != "" {
		return q.resource.GroupVersion().WithKind(kind), success(nil)
	}
	if d := store.Definitions()[q.resource.GroupResource()]; d != nil {
		return describeCustom(d, q, selector)
	}
	selected := map[string]bool{}
	for _, requirement := range selector.Requirements() {
		selected[requirement.Field+"=none"] = true
	}
	probe := target{resource: q.resource}
	if q.namespace != "" {
		probe.namespace = metav1.NamespaceDefault
	}
	uri := probe.urlPath() + "?limit=1&fieldSelector=" + url.QueryEscape(strings.Join(slices.Sorted(maps.Keys(selected)), ","))
	answer := s.remembered(uri, func() reply {
		answer := s.get(store, uri)
		if answer.succeeded() {
			answer.body = []byte(strings.TrimSuffix(gjson.GetBytes(answer.body, "kind").Str, "List"))
		}
		return answer
	})
	return q.resource.GroupVersion().WithKind(string(answer.body)), answer
}
