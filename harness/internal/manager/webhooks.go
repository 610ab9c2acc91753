package manager

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/sjson"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

// webhookTimeout is the default of a webhook configuration.
const webhookTimeout = 10 * time.Second

var webhookDelay = scheduler.Delay{Usual: time.Millisecond}

// Webhooks stands for the webhook configurations of one cluster. They are those
// that kubebuilder scaffolds: they leave subresources alone, fail closed, and
// mutate only on create and update. The zero value is ready to use.
type Webhooks struct {
	mu sync.Mutex
	// endpoints outlive their processes, as configurations do.
	endpoints map[schema.GroupKind][]endpoint
}

// An endpoint is one path of one process's webhook server.
type endpoint struct {
	server *webhookServer
	path   string
	phase  apiserver.Phase
	kind   schema.GroupVersionKind
}

func (w *Webhooks) add(added endpoint) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.endpoints == nil {
		w.endpoints = map[schema.GroupKind][]endpoint{}
	}
	kept := slices.DeleteFunc(slices.Clone(w.endpoints[added.kind.GroupKind()]), func(e endpoint) bool {
		return e.server.host.Name == added.server.host.Name && e.server.host.Life.Err() != nil
	})
	w.endpoints[added.kind.GroupKind()] = append(kept, added)
}

func (w *Webhooks) of(kind schema.GroupKind) []endpoint {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.endpoints[kind]
}

// For returns the admission of writes to a kind, or nil if it has no webhooks.
func (w *Webhooks) For(kind schema.GroupVersionKind) apiserver.AdmitFunc {
	if len(w.of(kind.GroupKind())) == 0 {
		return nil
	}
	return func(phase apiserver.Phase, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		if request.SubResource != "" || phase == apiserver.Mutating && request.Operation == admissionv1.Delete {
			return nil
		}
		candidates := slices.DeleteFunc(slices.Clone(w.of(kind.GroupKind())), func(e endpoint) bool { return e.phase != phase })
		if len(candidates) == 0 {
			return nil
		}
		// Processes that serve the same kind are replicas, of which one is asked.
		return slices.MinFunc(candidates, func(a, b endpoint) int { return cmp.Compare(a.rank(kind), b.rank(kind)) }).ask(request)
	}
}

// rank puts live endpoints first, and among them those of the version written.
func (e endpoint) rank(written schema.GroupVersionKind) int {
	switch {
	case e.server.host.Life.Err() != nil:
		return 2
	case e.kind != written:
		return 1
	default:
		return 0
	}
}

// ask calls the webhook and records its verdict.
func (e endpoint) ask(request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	host := e.server.host
	event := trace.Event{Kind: trace.KindWebhook, Actor: host.Name, Cluster: host.Cluster, Verb: e.path, Object: request.Resource.Resource}
	for _, part := range []string{request.Namespace, request.Name} {
		if part != "" {
			event.Object += "/" + part
		}
	}
	response, err := e.call(identity(event), request)
	if err != nil {
		response = &admissionv1.AdmissionResponse{Result: &metav1.Status{
			Code: http.StatusInternalServerError, Reason: metav1.StatusReasonInternalError,
			Message: fmt.Sprintf("failed calling webhook %s of %s: %v", e.path, host.Name, err),
		}}
	}
	switch {
	case err != nil:
		event.Outcome, event.Detail = trace.OutcomeError, err.Error()
	case !response.Allowed:
		event.Outcome, event.Detail = "denied", cmp.Or(response.Result, &metav1.Status{}).Message
	case len(response.Patch) > 0:
		event.Outcome = "patched"
	default:
		event.Outcome = "allowed"
	}
	host.Scheduler.Record(event)
	return response
}

var errDown = errors.New("the process is down")

func (e endpoint) call(id string, request *admissionv1.AdmissionRequest) (response *admissionv1.AdmissionResponse, err error) {
	host := e.server.host
	ctx, cancel := context.WithTimeout(host.Life, webhookTimeout)
	defer cancel()
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("panic: %v\n%s", panicked, debug.Stack())
		} else if host.Life.Err() != nil {
			err = errDown
		} else if ctx.Err() != nil {
			err = fmt.Errorf("no answer within %v", webhookTimeout)
		}
	}()
	// A real Pod would get no calls until it was ready.
	e.server.awaitCache(ctx)
	if err := host.Scheduler.Park(ctx, scheduler.Gate{ID: id, Life: host.Life, Delay: webhookDelay}); err != nil {
		return nil, err
	}
	host.Scheduler.Reseed(id)

	review := admissionv1.AdmissionReview{TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: e.convert(request)}
	body, err := json.Marshal(review)
	if err != nil {
		return nil, err
	}
	in, out := httptest.NewRequestWithContext(ctx, http.MethodPost, e.path, bytes.NewReader(body)), httptest.NewRecorder()
	in.Header.Set("Content-Type", runtime.ContentTypeJSON)
	e.server.WebhookMux().ServeHTTP(out, in)
	if json.Unmarshal(out.Body.Bytes(), &review) != nil || review.Response == nil {
		return nil, fmt.Errorf("status %d and no AdmissionReview: %s", out.Code, out.Body)
	}
	return review.Response, nil
}

// convert gives a request the endpoint's version, as a CRD with no conversion
// webhook does, and a UID that replays.
func (e endpoint) convert(request *admissionv1.AdmissionRequest) *admissionv1.AdmissionRequest {
	request = request.DeepCopy()
	request.UID = uuid.NewUUID()
	if request.Kind.Version != e.kind.Version {
		request.Kind.Version, request.Resource.Version = e.kind.Version, e.kind.Version
		for _, object := range []*runtime.RawExtension{&request.Object, &request.OldObject} {
			if len(object.Raw) > 0 {
				object.Raw, _ = sjson.SetBytes(object.Raw, "apiVersion", e.kind.GroupVersion().String()) // fails only on a bad path
			}
		}
	}
	return request
}
