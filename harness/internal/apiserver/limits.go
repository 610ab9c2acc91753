package apiserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// WebhookName is the webhook that both servers name when Admit denies a write.
const WebhookName = "webhooks.azsim.test"

var requestInfo = &request.RequestInfoFactory{
	APIPrefixes:          sets.NewString("api", "apis"),
	GrouplessAPIPrefixes: sets.NewString("api"),
}

// Describe parses the request's URI and says what it asks for.
func (r Request) Describe() (*url.URL, *request.RequestInfo, error) {
	target, err := url.ParseRequestURI(r.URI)
	if err != nil {
		return nil, nil, err
	}
	info, err := requestInfo.NewRequestInfo(&http.Request{Method: r.Method, URL: target})
	return target, info, err
}

// Refuse returns the answer to a request that neither server supports: one
// that would change how the server itself behaves, or that never ends.
func Refuse(info *request.RequestInfo) (response Response, refused bool) {
	write := info.IsResourceRequest && info.Verb != "get" && info.Verb != "list"
	var reason string
	switch {
	case info.Verb == "watch":
		reason = "a watch cannot be served as a single request"
	case write && info.APIGroup == admissionregistrationv1.GroupName && strings.Contains(info.Resource, "admissionpolic"):
		reason = fmt.Sprintf("writing %s is not supported: admission policies are not evaluated", info.Resource)
	case write && info.APIGroup == "apiregistration.k8s.io":
		reason = "writing APIServices is not supported: there are no aggregated API servers"
	default:
		return Response{}, false
	}
	return Failure(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, reason), true
}

// Failure returns a response that holds a failed Status.
func Failure(code int32, reason metav1.StatusReason, message string) Response {
	status := metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}
	return Refusal(&apierrors.StatusError{ErrStatus: status})
}

// Refusal returns the response that carries err.
func Refusal(err *apierrors.StatusError) Response {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	body, _ := json.Marshal(status) // strings and numbers always encode
	return Response{Status: int(status.Code), Header: http.Header{"Content-Type": {"application/json"}}, Body: body}
}

// CheckCRDs reports the first definition that no backend can serve. It leaves
// the schemas alone, because compiling them would be most of start-up.
func CheckCRDs(crds []*apiextensionsv1.CustomResourceDefinition) error {
	seen := sets.New[string]()
	for i, crd := range crds {
		if crd == nil {
			return fmt.Errorf("CRD %d of %d is nil", i+1, len(crds))
		}
		if seen.Has(crd.Name) {
			return fmt.Errorf("CRD %s is given twice", crd.Name)
		}
		seen.Insert(crd.Name)
		if err := checkCRD(crd); err != nil {
			return fmt.Errorf("CRD %s: %w", crd.Name, err)
		}
	}
	return nil
}

func checkCRD(crd *apiextensionsv1.CustomResourceDefinition) error {
	spec := crd.Spec
	switch name := spec.Names.Plural + "." + spec.Group; {
	case converts(spec) && (spec.Conversion.Webhook == nil || spec.Conversion.Webhook.ClientConfig == nil):
		return errors.New("spec.conversion.webhook.clientConfig is required when spec.conversion.strategy is Webhook")
	case crd.Name != name:
		return fmt.Errorf("metadata.name must be spec.names.plural and spec.group: %q", name)
	case len(validation.IsDNS1035Label(strings.ToLower(spec.Names.Kind))) > 0:
		return fmt.Errorf("spec.names.kind must be a letter followed by letters and digits, not %q", spec.Names.Kind)
	case spec.Scope != apiextensionsv1.NamespaceScoped && spec.Scope != apiextensionsv1.ClusterScoped:
		return errors.New("spec.scope must be Namespaced or Cluster")
	}
	for _, version := range spec.Versions {
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			return fmt.Errorf("version %s has no schema", version.Name)
		}
	}
	_, err := apihelpers.GetCRDStorageVersion(crd)
	return err
}
