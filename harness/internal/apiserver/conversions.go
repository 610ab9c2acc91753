package apiserver

import (
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Conversions is the conversion webhook that a server calls. It leads each review
// to the Convert of the request that caused it. A review does not say which
// request that is, so only one of them is inside the server at a time.
type Conversions struct {
	// running is held for the request that is inside the server. It is let go
	// while that request waits for a webhook.
	running sync.Mutex
	reviews chan conversion
}

// A conversion is one review that waits for its answer.
type conversion struct {
	request *apiextensionsv1.ConversionRequest
	answer  chan *apiextensionsv1.ConversionResponse
}

// NewConversions returns a webhook with no requests.
func NewConversions() *Conversions { return &Conversions{reviews: make(chan conversion)} }

// Serve calls do, and runs the request's Admit and Convert on the caller's goroutine.
func (c *Conversions) Serve(in Request, do func(Request) (Response, error)) (response Response, err error) {
	paused := func(webhook func()) {
		c.running.Unlock()
		defer c.running.Lock()
		webhook()
	}
	admissions, finished := make(chan func()), make(chan struct{})
	if admit := in.Admit; admit != nil {
		in.Admit = func(phase Phase, review *admissionv1.AdmissionRequest) (verdict *admissionv1.AdmissionResponse) {
			answered := make(chan struct{})
			admissions <- func() {
				paused(func() { verdict = admit(phase, review) })
				close(answered)
			}
			<-answered
			return verdict
		}
	}

	c.running.Lock()
	defer c.running.Unlock()
	go func() {
		defer close(finished)
		response, err = do(in)
	}()
	for {
		select {
		case <-finished:
			return response, err
		case admit := <-admissions:
			admit()
		case review := <-c.reviews:
			var answer *apiextensionsv1.ConversionResponse
			paused(func() { answer = in.Convert.answer(review.request) })
			review.answer <- answer
		}
	}
}

// ErrNoConversion is why a request that may call no webhook fails if it needs one.
var ErrNoConversion = errors.New("a read that takes no virtual time cannot call a conversion webhook: ask for the storage version")

func (convert ConvertFunc) answer(request *apiextensionsv1.ConversionRequest) *apiextensionsv1.ConversionResponse {
	response := &apiextensionsv1.ConversionResponse{UID: request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, object := range request.Objects {
		converted, err := runtime.RawExtension{}, ErrNoConversion
		if convert != nil {
			converted.Raw, err = convert(object.Raw, request.DesiredAPIVersion)
		}
		if err != nil {
			response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
			break
		}
		response.ConvertedObjects = append(response.ConvertedObjects, converted)
	}
	return response
}

// ServeHTTP answers a server's ConversionReview.
func (c *Conversions) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(in.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(out, "expected a ConversionReview", http.StatusBadRequest)
		return
	}
	asked := conversion{request: review.Request, answer: make(chan *apiextensionsv1.ConversionResponse, 1)}
	select {
	case c.reviews <- asked:
		review.Request, review.Response = nil, <-asked.answer
		out.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_ = json.NewEncoder(out).Encode(review) // the request fails if this does
	case <-in.Context().Done():
	}
}
