package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	jsonpatch "gopkg.in/evanphx/json-patch.v4" // the version that kube-apiserver applies webhooks' patches with
	admissionv1 "k8s.io/api/admission/v1"
	admissionv1beta1 "k8s.io/api/admission/v1beta1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	webhookerrors "k8s.io/apiserver/pkg/admission/plugin/webhook/errors"
	webhookrequest "k8s.io/apiserver/pkg/admission/plugin/webhook/request"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"
	ctrladmission "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// A writeAdmission puts one write to its webhooks. To the server, all the webhooks
// of a phase are one.
type writeAdmission struct {
	cluster    *Cluster
	request    *request
	definition *apiserver.Definition // nil for a built-in kind
	hooks      []*hook
	// denial takes the place of the server's answer, which cannot name the webhook.
	denial   *apierrors.StatusError
	warnings []string
}

func (c *Cluster) newAdmission(q *request, gvk schema.GroupVersionKind) *writeAdmission {
	return &writeAdmission{cluster: c, request: q, definition: c.store.Definitions()[q.resource.GroupResource()], hooks: c.hooksFor(q, gvk)}
}

// admitFunc returns nil if the write has no webhooks and nothing else to pass.
func (a *writeAdmission) admitFunc() apiserver.AdmitFunc {
	if len(a.hooks) == 0 && !a.cluster.needsObjectChecked(a.request) {
		return nil
	}
	return a.admit
}

// admit is called with the cluster's writing held, and lets it go meanwhile.
func (a *writeAdmission) admit(phase apiserver.Phase, review *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	c, q := a.cluster, a.request
	review = review.DeepCopy()
	review.UserInfo = userInfo(q.user)
	review.Object.Raw = c.preview(q.whole(), review.Object.Raw)
	review.OldObject.Raw = c.preview(q.whole(), review.OldObject.Raw)
	hooks := slices.DeleteFunc(slices.Clone(a.hooks), func(h *hook) bool { return h.phase != phase })
	c.writing.Unlock()
	defer c.writing.Lock()
	c.gateway.scheduler.Reseed("admit " + q.object())

	response := &admissionv1.AdmissionResponse{}
	if a.warnings = nil; phase == apiserver.Mutating {
		response.Patch, a.denial = a.mutate(hooks, review)
	} else if a.denial = c.checkObject(q, review); a.denial == nil {
		a.denial = a.validate(hooks, review)
	}
	response.Allowed, response.Warnings = a.denial == nil, a.warnings
	return response
}

// validate asks every webhook, and returns the first denial.
func (a *writeAdmission) validate(hooks []*hook, review *admissionv1.AdmissionRequest) (first *apierrors.StatusError) {
	for _, h := range hooks {
		_, _, denial := a.consult(h, review)
		first = cmp.Or(first, denial)
	}
	return first
}

// mutate asks the webhooks in order, and returns one patch that holds all their
// changes. One that wants it is asked once more if a later one changes the object.
func (a *writeAdmission) mutate(hooks []*hook, review *admissionv1.AdmissionRequest) ([]byte, *apierrors.StatusError) {
	q, given := a.request, review.Object.Raw
	if q.generated { // a real server makes the name after this phase
		review.Name = ""
		review.Object.Raw, _ = sjson.DeleteBytes(given, "metadata.name") // fails only on a bad path
	}
	var asked, again []*hook
	changed := false
	for round := range 2 {
		for _, h := range hooks {
			if round > 0 && !slices.Contains(again, h) {
				continue
			}
			matched, patched, denial := a.consult(h, review)
			if denial != nil {
				return nil, denial
			}
			if patched != nil {
				review.Object.Raw, changed = patched, true
				again, asked = append(again, asked...), nil
			}
			if matched && h.wantsReinvoking() {
				asked = append(asked, h)
			}
		}
	}
	if !changed {
		return nil, nil
	}
	result, err := a.cluster.convert(a.definition, q.whole(), review.Object.Raw, gjson.GetBytes(given, "apiVersion").Str)
	if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	if q.generated {
		result = a.name(result)
	}
	if changes := ctrladmission.PatchResponseFromRaw(given, result).Patches; len(changes) > 0 {
		return encode(changes), nil
	}
	return nil, nil
}

// name gives a mutated object the name that it is to be stored under.
func (a *writeAdmission) name(object []byte) []byte {
	q, metadata := a.request, gjson.GetBytes(object, "metadata")
	if chosen := metadata.Get("name").Str; chosen != "" {
		q.name = chosen
	} else if prefix := metadata.Get("generateName").Str; prefix != q.generateName {
		q.name, q.generateName = "", prefix
		q.name = a.cluster.generateName(q)
	}
	return setString(object, "metadata.name", q.name)
}

// consult asks a webhook about a write, if it matches. If the webhook changes the
// object, the result is returned in the webhook's version.
func (a *writeAdmission) consult(h *hook, review *admissionv1.AdmissionRequest,
) (matched bool, patched []byte, denial *apierrors.StatusError) {
	c, q := a.cluster, a.request
	version := h.match(q.target, review.Operation, a.definition)
	if version == "" || !c.selects(h, q.target, review) {
		return false, nil, nil
	}
	review, err := a.inVersion(review, version)
	if err != nil {
		return false, nil, apierrors.NewInternalError(err)
	}
	if matched, denial = c.meetsConditions(h, q, review); !matched {
		return false, nil, denial
	}

	verdict, err := a.ask(h, review)
	switch {
	case err != nil && *h.GetFailurePolicy() == registrationv1.Ignore:
		return true, nil, nil
	case err != nil:
		reason := fmt.Errorf("failed to call webhook: %w", err)
		return true, nil, apierrors.NewInternalError(&webhookutil.ErrCallingWebhook{WebhookName: h.GetName(), Reason: reason})
	}
	a.warnings = append(a.warnings, verdict.Warnings...)
	if !verdict.Allowed {
		return true, nil, webhookerrors.ToStatusErr(h.GetName(), verdict.Result)
	}
	if patched, err = applyPatch(review.Object.Raw, verdict.Patch); err != nil {
		return true, nil, apierrors.NewInternalError(fmt.Errorf("admission webhook %q: %w", h.GetName(), err))
	}
	return true, patched, nil
}

// applyPatch returns nil if a JSON patch changes nothing.
func applyPatch(object, patch []byte) ([]byte, error) {
	if len(patch) == 0 {
		return nil, nil
	}
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil || len(operations) == 0 {
		return nil, err
	}
	if len(object) == 0 {
		return nil, errors.New("attempted to modify the object, which is not supported for this operation")
	}
	patched, err := operations.Apply(object)
	if err != nil || jsonpatch.Equal(object, patched) {
		return nil, err
	}
	return patched, nil
}

// inVersion returns a review as a webhook of that version gets it, with a UID that replays.
func (a *writeAdmission) inVersion(review *admissionv1.AdmissionRequest, version string) (_ *admissionv1.AdmissionRequest, err error) {
	sent := *review
	sent.UID, sent.Resource.Version = uuid.NewUUID(), version
	if !a.request.holdsWholeObject() {
		return &sent, nil
	}
	sent.Kind.Version = version
	apiVersion := schema.GroupVersion{Group: sent.Kind.Group, Version: version}.String()
	for _, object := range []*runtime.RawExtension{&sent.Object, &sent.OldObject} {
		if object.Raw, err = a.cluster.convert(a.definition, a.request.whole(), object.Raw, apiVersion); err != nil {
			return nil, err
		}
	}
	return &sent, nil
}

// ask calls a webhook. An error means that it gave no valid verdict.
func (a *writeAdmission) ask(h *hook, review *admissionv1.AdmissionRequest) (verdict *webhookrequest.AdmissionResponse, err error) {
	// The two versions of a review have the same fields.
	sent, answer := admissionv1.AdmissionReview{Request: review}, runtime.Object(&admissionv1.AdmissionReview{})
	version := reviewVersion(h.GetAdmissionReviewVersions())
	sent.SetGroupVersionKind(schema.GroupVersionKind{Group: admissionv1.GroupName, Version: version, Kind: "AdmissionReview"})
	if version != "v1" {
		answer = &admissionv1beta1.AdmissionReview{}
	}
	about := target{resource: a.request.resource, namespace: a.request.namespace, subresource: a.request.subresource}
	about.name = cmp.Or(review.Name, a.request.generateName)
	err = a.cluster.call(webhookCall{
		url: h.url(), timeout: time.Duration(*h.GetTimeoutSeconds()) * time.Second, about: about, review: encode(sent),
		read: func(body []byte) (outcome, detail string, err error) {
			if err = json.Unmarshal(body, answer); err == nil {
				verdict, err = webhookrequest.VerifyAdmissionResponse(review.UID, h.phase == apiserver.Mutating, answer)
			}
			switch {
			case err != nil:
				return "", "", fmt.Errorf("received invalid webhook response: %w", err)
			case !verdict.Allowed:
				return "denied", cmp.Or(verdict.Result, &metav1.Status{}).Message, nil
			case len(verdict.Patch) > 0:
				return "patched", "", nil
			default:
				return "allowed", "", nil
			}
		},
	})
	return verdict, err
}

// reviewVersion returns the first known one of the versions that a webhook takes.
func reviewVersion(taken []string) string {
	for _, version := range taken {
		if version == "v1" || version == "v1beta1" {
			return version
		}
	}
	return "v1"
}

// preview gives virtual metadata to a document that is not stored. The caller holds c.writing.
func (c *Cluster) preview(t target, document []byte) []byte {
	if len(document) == 0 || bytes.Equal(document, []byte("null")) {
		return nil
	}
	if t.name == "" { // one of a collection
		t = t.of(document)
	}
	if stored := c.get(t); stored != nil {
		return stored.stamps.orDeleted(document).apply(document)
	}
	return c.newStamps(t).apply(document)
}
