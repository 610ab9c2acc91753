package manager

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/internal/gateway"
	"github.com/azsim/azsim/harness/internal/scheduler"
)

var webhookDelay = scheduler.Delay{Usual: time.Millisecond}

// Webhooks holds what the managers of one cluster have registered on their webhook
// servers. Managers that serve the same path count as replicas, of which one is
// asked. The zero value is ready to use.
type Webhooks struct {
	mu sync.Mutex
	// endpoints outlive their processes, as configurations do.
	endpoints []endpoint
}

// An endpoint is one path of one process's webhook server.
type endpoint struct {
	server *webhookServer
	path   string
	// phase and kind are set if the path is a conventional one.
	phase apiserver.Phase
	kind  schema.GroupVersionKind
}

func (e endpoint) down() bool { return e.server.host.Life.Err() != nil }

func (w *Webhooks) add(added endpoint) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endpoints = append(slices.DeleteFunc(w.endpoints, func(e endpoint) bool {
		return e.path == added.path && e.server.host.Name == added.server.host.Name && e.down()
	}), added)
}

// choose returns the first of the endpoints that match, or false. Live ones come
// before those that are down, and then the preferred ones before the rest.
func (w *Webhooks) choose(matches, preferred func(endpoint) bool) (best endpoint, found bool) {
	rank := func(e endpoint) int {
		switch {
		case e.down():
			return 2
		case !preferred(e):
			return 1
		default:
			return 0
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range w.endpoints {
		if matches(e) && (!found || rank(e) < rank(best)) {
			best, found = e, true
		}
	}
	return best, found
}

// Conventional is [gateway.Webhooks.Conventional].
func (w *Webhooks) Conventional(kind schema.GroupVersionKind, phase apiserver.Phase) (path, version string) {
	e, _ := w.choose(
		func(e endpoint) bool { return e.phase == phase && e.kind.GroupKind() == kind.GroupKind() },
		func(e endpoint) bool { return e.kind == kind })
	return e.path, e.kind.Version
}

// RoundTrip has a manager that serves the request's path answer it, whatever its host.
func (w *Webhooks) RoundTrip(r *http.Request) (*http.Response, error) {
	review, err := io.ReadAll(r.Body)
	if err = errors.Join(err, r.Body.Close()); err != nil {
		return nil, err
	}
	// Every manager converts at the same path, so it is their schemes that tell them apart.
	toConvert := gjson.GetBytes(review, "request.objects.0")
	kind := schema.FromAPIVersionAndKind(toConvert.Get("apiVersion").Str, toConvert.Get("kind").Str)
	e, found := w.choose(
		func(e endpoint) bool {
			return e.path == cmp.Or(r.URL.Path, "/") && (!toConvert.Exists() || e.server.scheme.IsGroupRegistered(kind.Group))
		},
		func(e endpoint) bool { return e.server.scheme.Recognizes(kind) })
	if !found {
		return nil, errors.New("no process serves this path")
	}

	host := e.server.host
	gateway.AnsweredBy(r.Context(), host.Name)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(host.Life, cancel)()
	in := httptest.NewRequestWithContext(ctx, r.Method, r.URL.String(), bytes.NewReader(review))
	in.Header = r.Header
	// A real Pod would get no admission calls until it was ready, but its cache may be waiting for a conversion.
	if !toConvert.Exists() {
		e.server.awaitCache(ctx)
	}
	response, err := e.serve(in, gjson.GetBytes(review, "request.name").Str)
	if e.down() {
		return nil, errors.New("the process is down")
	}
	return response, cmp.Or(r.Context().Err(), err)
}

// serve runs the endpoint's handler, and gives up on it when the request's context ends.
func (e endpoint) serve(in *http.Request, object string) (*http.Response, error) {
	host := e.server.host
	id := "webhook " + host.Name + " " + host.Cluster + " " + e.path + " " + object
	if err := host.Scheduler.Park(in.Context(), scheduler.Gate{ID: id, Life: host.Life, Delay: webhookDelay}); err != nil {
		return nil, err
	}
	host.Scheduler.Reseed(id)
	out, served := httptest.NewRecorder(), make(chan error, 1)
	go func() {
		defer close(served)
		defer func() {
			if panicked := recover(); panicked != nil {
				served <- fmt.Errorf("panic: %v\n%s", panicked, debug.Stack())
			}
		}()
		e.server.WebhookMux().ServeHTTP(out, in)
	}()
	select {
	case err := <-served:
		return out.Result(), err
	case <-in.Context().Done():
		return nil, in.Context().Err()
	}
}
