package envtest

import (
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

const (
	webhookTimeout = 30 * time.Second

	// callKey names the extra user information that carries a call's ID through
	// kube-apiserver. Writes without it skip the webhooks.
	callKey = "call"

	conversionPath = "convert"
)

// webhooks is the loopback listener that leads each admission or conversion
// review back to the request that caused it.
type webhooks struct {
	listener    *httptest.Server
	conversions *apiserver.Conversions
	mutex       sync.Mutex
	calls       map[string]*call
}

// call is a request in flight that has an Admit function.
type call struct {
	id       string
	reviews  chan review
	finished chan struct{}
}

type review struct {
	phase   apiserver.Phase
	request *admissionv1.AdmissionRequest
	answer  chan *admissionv1.AdmissionResponse
}

func newWebhooks() *webhooks {
	w := &webhooks{calls: map[string]*call{}, conversions: apiserver.NewConversions()}
	routes := http.NewServeMux()
	routes.Handle("/", w)
	routes.Handle("/"+conversionPath, w.conversions)
	w.listener = httptest.NewUnstartedServer(routes)
	w.listener.Config.ErrorLog = log.New(io.Discard, "", 0) // killed servers break off handshakes
	w.listener.StartTLS()
	return w
}

func (w *webhooks) close() { w.listener.Close() }

func (w *webhooks) open() *call {
	c := &call{id: rand.Text(), reviews: make(chan review), finished: make(chan struct{})}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.calls[c.id] = c
	return c
}

func (w *webhooks) finish(c *call) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	delete(w.calls, c.id)
	close(c.finished)
}

// markCall has the administrator impersonate itself with the call's ID attached.
func markCall(header http.Header, id string) {
	header.Set("Impersonate-User", administrator.Name)
	header["Impersonate-Group"] = administrator.Groups
	header.Set("Impersonate-Extra-"+callKey, id)
}

func (w *webhooks) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	var asked admissionv1.AdmissionReview
	if err := json.NewDecoder(in.Body).Decode(&asked); err != nil || asked.Request == nil {
		http.Error(out, "expected an AdmissionReview", http.StatusBadRequest)
		return
	}
	answer := admissionv1.AdmissionResponse{Allowed: true}
	if given := w.ask(apiserver.Phase(strings.Trim(in.URL.Path, "/")), asked.Request); given != nil {
		answer = *given
	}
	answer.UID, answer.PatchType = asked.Request.UID, nil
	if len(answer.Patch) > 0 {
		answer.PatchType = new(admissionv1.PatchTypeJSONPatch)
	}
	out.Header().Set("Content-Type", "application/json")
	asked.Request, asked.Response = nil, &answer
	_ = json.NewEncoder(out).Encode(asked) // the write fails if this does
}

func (w *webhooks) ask(phase apiserver.Phase, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	w.mutex.Lock()
	c := w.calls[strings.Join(request.UserInfo.Extra[callKey], "")]
	w.mutex.Unlock()
	request.UserInfo.Extra = nil
	if c != nil {
		r := review{phase: phase, request: request, answer: make(chan *admissionv1.AdmissionResponse, 1)}
		select {
		case c.reviews <- r:
			return <-r.answer
		case <-c.finished:
		}
	}
	return &admissionv1.AdmissionResponse{Result: &metav1.Status{Message: "the request has already ended"}}
}

func (w *webhooks) url(path string) *string { return new(w.listener.URL + "/" + path) }

func (w *webhooks) certificate() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.listener.Certificate().Raw})
}

// configurations returns the objects that send every marked write here.
func (w *webhooks) configurations() []client.Object {
	endpoint := func(phase apiserver.Phase) registrationv1.WebhookClientConfig {
		return registrationv1.WebhookClientConfig{URL: w.url(string(phase)), CABundle: w.certificate()}
	}
	var (
		name  = metav1.ObjectMeta{Name: apiserver.WebhookName}
		all   = []string{"*"}
		rules = []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.OperationAll},
			Rule:       registrationv1.Rule{APIGroups: all, APIVersions: all, Resources: []string{"*/*"}},
		}}
		marked = []registrationv1.MatchCondition{{
			Name: "marked", Expression: fmt.Sprintf("has(request.userInfo.extra) && %q in request.userInfo.extra", callKey),
		}}
		versions = []string{"v1"}
		harmless = new(registrationv1.SideEffectClassNone)
		timeout  = new(int32(webhookTimeout / time.Second))
	)
	return []client.Object{
		&registrationv1.MutatingWebhookConfiguration{ObjectMeta: name, Webhooks: []registrationv1.MutatingWebhook{{
			Name: name.Name, ClientConfig: endpoint(apiserver.Mutating), Rules: rules, MatchConditions: marked,
			AdmissionReviewVersions: versions, SideEffects: harmless, TimeoutSeconds: timeout,
		}}},
		&registrationv1.ValidatingWebhookConfiguration{ObjectMeta: name, Webhooks: []registrationv1.ValidatingWebhook{{
			Name: name.Name, ClientConfig: endpoint(apiserver.Validating), Rules: rules, MatchConditions: marked,
			AdmissionReviewVersions: versions, SideEffects: harmless, TimeoutSeconds: timeout,
		}}},
	}
}
