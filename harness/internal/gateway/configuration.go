package gateway

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

var (
	mutatingResource   = registrationv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations")
	validatingResource = registrationv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations")
)

// A hook is one admission webhook, with its defaults set.
type hook struct {
	webhook.WebhookAccessor
	phase apiserver.Phase
	// version, if set, is the one in which it takes objects, whatever was written.
	version string
}

// configuredHooks returns the webhooks of all configurations, in the order in which they are called.
func (c *Cluster) configuredHooks() []*hook {
	return c.knownHooks.get(c, decodeHooks, mutatingResource, validatingResource)
}

func decodeHooks(configurations []*object) (hooks []*hook) {
	for _, o := range configurations {
		phase := apiserver.Validating
		if o.resource == mutatingResource {
			phase = apiserver.Mutating
		}
		// A mutating webhook has every field that a validating one has.
		for _, h := range decodeValid[registrationv1.MutatingWebhookConfiguration](o.document).Webhooks {
			hooks = append(hooks, &hook{WebhookAccessor: webhook.NewMutatingWebhookAccessor(h.Name, o.name, &h), phase: phase})
		}
	}
	return hooks
}

// hooksFor returns the webhooks whose rules may match a write.
func (c *Cluster) hooksFor(q *request, gvk schema.GroupVersionKind) (hooks []*hook) {
	if q.resource == mutatingResource || q.resource == validatingResource { // so that a bad one can be mended
		return nil
	}
	operations := []admissionv1.Operation{admissionv1.Create, admissionv1.Update}
	if q.method == http.MethodDelete {
		operations = []admissionv1.Operation{admissionv1.Delete}
	}
	configured, definition := c.configuredHooks(), c.store.Definitions()[q.resource.GroupResource()]
	for _, h := range slices.Concat(configured, c.conventionalHooks(q, gvk, configured)) {
		if slices.ContainsFunc(operations, func(op admissionv1.Operation) bool { return h.match(q.target, op, definition) != "" }) {
			hooks = append(hooks, h)
		}
	}
	return hooks
}

// conventionalHooks stands in for the configuration of a kind that has none. Its
// webhooks leave subresources alone, fail closed, and mutate only on create and update.
func (c *Cluster) conventionalHooks(q *request, gvk schema.GroupVersionKind, configured []*hook) (hooks []*hook) {
	for _, phase := range []apiserver.Phase{apiserver.Mutating, apiserver.Validating} {
		path, version := c.webhooks.Conventional(gvk, phase)
		replaces := func(h *hook) bool { return h.names(q.resource) || strings.HasSuffix(h.url(), path) }
		if path == "" || slices.ContainsFunc(configured, replaces) {
			continue
		}
		rule := registrationv1.RuleWithOperations{
			Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
			Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*"}},
		}
		if phase == apiserver.Validating {
			rule.Operations = append(rule.Operations, registrationv1.Delete)
		}
		hooks = append(hooks, &hook{phase: phase, version: version, WebhookAccessor: webhook.NewMutatingWebhookAccessor(path, "",
			&registrationv1.MutatingWebhook{
				Name: apiserver.WebhookName, Rules: []registrationv1.RuleWithOperations{rule},
				ClientConfig:      registrationv1.WebhookClientConfig{URL: new("https://" + apiserver.WebhookName + path)},
				NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{},
				FailurePolicy: new(registrationv1.Fail), MatchPolicy: new(registrationv1.Exact),
				ReinvocationPolicy: new(registrationv1.NeverReinvocationPolicy),
				TimeoutSeconds:     new(int32(10)), AdmissionReviewVersions: []string{"v1"},
			})})
	}
	return hooks
}

// names reports whether a rule of h names the resource, and not just all resources.
func (h *hook) names(resource schema.GroupVersionResource) bool {
	return slices.ContainsFunc(h.GetRules(), func(rule registrationv1.RuleWithOperations) bool {
		return (slices.Contains(rule.APIGroups, resource.Group) || slices.Contains(rule.APIGroups, "*")) &&
			slices.ContainsFunc(rule.Resources, func(name string) bool { return strings.HasPrefix(name+"/", resource.Resource+"/") })
	})
}

func (h *hook) url() string {
	address := h.GetClientConfig()
	if s := address.Service; s != nil {
		return serviceURL(s.Namespace, s.Name, *s.Port, s.Path)
	}
	return *address.URL
}

func (h *hook) wantsReinvoking() bool {
	settings, _ := h.GetMutatingWebhook() // every accessor is made as one
	return *settings.ReinvocationPolicy == registrationv1.IfNeededReinvocationPolicy
}

// match returns the version in which h is to see a write, or "" if its rules do
// not match. The definition is nil for a built-in kind.
func (h *hook) match(t target, operation admissionv1.Operation, definition *apiserver.Definition) string {
	matches := func(rule registrationv1.RuleWithOperations, version string) bool {
		write := admission.NewAttributesRecord(nil, nil, schema.GroupVersionKind{}, t.namespace, t.name,
			t.resource.GroupResource().WithVersion(version), t.subresource, admission.Operation(operation), nil, false, nil)
		return (&rules.Matcher{Rule: rule, Attr: write}).Matches()
	}
	for _, rule := range h.GetRules() {
		if matches(rule, t.resource.Version) {
			return cmp.Or(h.version, t.resource.Version)
		}
	}
	if definition == nil || *h.GetMatchPolicy() != registrationv1.Equivalent {
		return ""
	}
	for _, rule := range h.GetRules() {
		for _, version := range definition.CRD.Spec.Versions {
			if matches(rule, version.Name) {
				return version.Name
			}
		}
	}
	return ""
}

// selects reports whether a write passes the namespace and object selectors of h.
func (c *Cluster) selects(h *hook, t target, review *admissionv1.AdmissionRequest) bool {
	byNamespace, _ := h.GetParsedNamespaceSelector() // the server has validated both
	byObject, _ := h.GetParsedObjectSelector()
	object, old := review.Object.Raw, review.OldObject.Raw
	var namespace []byte
	switch {
	case t.resource != namespaceResource:
		namespace = c.get(target{resource: namespaceResource, name: t.namespace}).json() // nil if it is cluster-scoped
	case t.subresource == "" && review.Operation != admissionv1.Delete:
		namespace = object
	default:
		namespace = old
	}
	return (namespace == nil || hasLabels(namespace, byNamespace)) && (hasLabels(object, byObject) || hasLabels(old, byObject))
}

// hasLabels reports whether there is a document and its labels match.
func hasLabels(document []byte, selector labels.Selector) bool {
	if selector.Empty() {
		return true
	}
	set := labels.Set{}
	for name, value := range gjson.GetBytes(document, "metadata.labels").Map() {
		set[name] = value.Str
	}
	return len(document) > 0 && selector.Matches(set)
}

var conditionCompiler = sync.OnceValue(func() admissioncel.ConditionCompiler {
	return admissioncel.NewConditionCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
})

// meetsConditions evaluates the matchConditions of h on the review that it would get.
func (c *Cluster) meetsConditions(h *hook, q *request, review *admissionv1.AdmissionRequest) (bool, *apierrors.StatusError) {
	if len(h.GetMatchConditions()) == 0 {
		return true, nil
	}
	decode := func(document runtime.RawExtension) runtime.Object {
		object := &unstructured.Unstructured{}
		if object.UnmarshalJSON(document.Raw) != nil { // there is none
			return nil
		}
		return object
	}
	object, old := decode(review.Object), decode(review.OldObject)
	write := &admission.VersionedAttributes{
		Attributes: admission.NewAttributesRecord(object, old, schema.GroupVersionKind(*review.RequestKind), review.Namespace, review.Name,
			q.resource, q.subresource, admission.Operation(review.Operation), decode(review.Options), *review.DryRun, q.user),
		VersionedKind: schema.GroupVersionKind(review.Kind), VersionedObject: object, VersionedOldObject: old,
	}
	result := h.GetCompiledMatcher(conditionCompiler()).Match(c.life, write, nil, c.policy())
	if result.Error != nil {
		return false, apierrors.NewForbidden(q.resource.GroupResource(), review.Name, result.Error)
	}
	return result.Matches, nil
}
