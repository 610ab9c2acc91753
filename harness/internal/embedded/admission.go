package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4" // the version that kube-apiserver applies webhooks' patches with
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/admission"
	webhookerrors "k8s.io/apiserver/pkg/admission/plugin/webhook/errors"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/generic"
	webhookrequest "k8s.io/apiserver/pkg/admission/plugin/webhook/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// admissionChain checks the namespace of a write and calls its webhooks.
type admissionChain struct{}

func (admissionChain) Handles(admission.Operation) bool { return true }

func (admissionChain) Admit(ctx context.Context, write admission.Attributes, types admission.ObjectInterfaces) error {
	if err := checkNamespace(ctx, write); err != nil {
		return err
	}
	sent, patch, err := review(ctx, apiserver.Mutating, write, types)
	if err != nil || len(patch) == 0 {
		return err
	}
	if err := mutate(write.GetObject(), sent, patch, types); err != nil {
		return apierrors.NewInternalError(fmt.Errorf("admission webhook %q: %w", apiserver.WebhookName, err))
	}
	return nil
}

func (admissionChain) Validate(ctx context.Context, write admission.Attributes, types admission.ObjectInterfaces) error {
	_, _, err := review(ctx, apiserver.Validating, write, types)
	return err
}

// review puts a write to the request's webhooks. It returns the object as they
// saw it and their patch, or their denial as an error.
func review(
	ctx context.Context, phase apiserver.Phase, write admission.Attributes, types admission.ObjectInterfaces,
) (sent, patch []byte, err error) {
	admit := callFrom(ctx).admit
	if admit == nil {
		return nil, nil, nil
	}
	request, err := admissionRequest(write, types)
	if err != nil {
		return nil, nil, apierrors.NewInternalError(err)
	}
	sent = request.Object.Raw
	response := admit(phase, request)
	if response == nil {
		return nil, nil, nil
	}
	for _, text := range response.Warnings {
		warning.AddWarning(ctx, "", text)
	}
	if !response.Allowed {
		return nil, nil, webhookerrors.ToStatusErr(apiserver.WebhookName, response.Result.DeepCopy())
	}
	return sent, response.Patch, nil
}

// admissionRequest returns the request as a webhook would decode it: with its
// objects as JSON, shared with nothing.
func admissionRequest(write admission.Attributes, types admission.ObjectInterfaces) (*admissionv1.AdmissionRequest, error) {
	versioned, err := admission.NewVersionedAttributes(write, write.GetKind(), types)
	if err != nil {
		return nil, err
	}
	invocation := &generic.WebhookInvocation{Kind: write.GetKind(), Resource: write.GetResource(), Subresource: write.GetSubresource()}
	request := webhookrequest.CreateV1AdmissionReview(uuid.NewUUID(), versioned, invocation).Request
	for _, embedded := range []*runtime.RawExtension{&request.Object, &request.OldObject, &request.Options} {
		if embedded.Object == nil {
			continue
		}
		if embedded.Raw, err = json.Marshal(embedded.Object); err != nil {
			return nil, err
		}
		embedded.Object = nil
	}
	return request, nil
}

// mutate replaces object with the result of patching the JSON that was sent.
func mutate(object runtime.Object, sent, patch []byte, types admission.ObjectInterfaces) error {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil || len(operations) == 0 {
		return err
	}
	if object == nil {
		return errors.New("attempted to modify the object, which is not supported for this operation")
	}
	patched, err := operations.Apply(sent)
	if err != nil {
		return err
	}
	result := reflect.New(reflect.TypeOf(object).Elem()).Interface().(runtime.Object)
	if err := utiljson.Unmarshal(patched, result); err != nil {
		return err
	}
	types.GetObjectDefaulter().Default(result)
	// The internal form of a built-in object carries no kind.
	result.GetObjectKind().SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
	overwrite(object, result)
	return nil
}
