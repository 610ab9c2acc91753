package gateway

import (
	"bytes"

	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// Webhooks returns the admission webhooks for writes to a kind, or nil if there
// are none. They run inside the bubble, on the goroutine of the writer, see
// virtual metadata, and may make requests of their own.
type Webhooks func(schema.GroupVersionKind) apiserver.AdmitFunc

// SetWebhooks puts admission in front of the cluster's writes.
func (c *Cluster) SetWebhooks(webhooks Webhooks) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.webhooks = webhooks
}

// admitFunc returns the admission of a write. Its caller holds c.writing, which
// is let go while a webhook runs.
func (c *Cluster) admitFunc(q *request, gvk schema.GroupVersionKind) apiserver.AdmitFunc {
	c.mu.Lock()
	webhooks := c.webhooks
	c.mu.Unlock()
	if webhooks == nil {
		return nil
	}
	admit := webhooks(gvk)
	if admit == nil {
		return nil
	}
	return func(phase apiserver.Phase, review *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		review = review.DeepCopy()
		review.Object.Raw = c.preview(q.whole(), review.Object.Raw)
		review.OldObject.Raw = c.preview(q.whole(), review.OldObject.Raw)
		c.writing.Unlock()
		defer c.writing.Lock()
		c.gateway.scheduler.Reseed("admit " + q.object())
		return admit(phase, review)
	}
}

// preview gives virtual metadata to a document that is not stored.
func (c *Cluster) preview(t target, document []byte) []byte {
	if len(document) == 0 || bytes.Equal(document, []byte("null")) {
		return document
	}
	if t.name == "" { // one of a collection
		t.name = gjson.GetBytes(document, "metadata.name").Str
	}
	if stored := c.get(t); stored != nil {
		return stored.stamps.orDeleted(document).apply(document)
	}
	return c.newStamps(t).apply(document)
}

func admitInside(inside func(func()), admit apiserver.AdmitFunc) apiserver.AdmitFunc {
	return func(phase apiserver.Phase, review *admissionv1.AdmissionRequest) (response *admissionv1.AdmissionResponse) {
		inside(func() { response = admit(phase, review) })
		return response
	}
}
