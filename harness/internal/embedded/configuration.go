package embedded

import (
	"cmp"
	"context"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission/plugin/webhook"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"
)

var registration = registrationv1.SchemeGroupVersion

// configurationStrategy defaults and validates webhook configurations. It is the
// gateway that acts on them.
type configurationStrategy struct{ strategy }

func (s configurationStrategy) PrepareForCreate(ctx context.Context, object runtime.Object) {
	defaultWebhooks(object)
	s.strategy.PrepareForCreate(ctx, object)
}

func (configurationStrategy) PrepareForUpdate(_ context.Context, object, old runtime.Object) {
	defaultWebhooks(object)
	if !equality.Semantic.DeepEqual(part(object, "Webhooks").Interface(), part(old, "Webhooks").Interface()) {
		object.(apiObject).SetGeneration(old.(apiObject).GetGeneration() + 1)
	}
}

func (s configurationStrategy) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	return append(s.strategy.Validate(ctx, object), checkWebhooks(object)...)
}

func (configurationStrategy) ValidateUpdate(_ context.Context, object, _ runtime.Object) field.ErrorList {
	return checkWebhooks(object)
}

func defaultWebhooks(object runtime.Object) {
	switch configuration := object.(type) {
	case *registrationv1.MutatingWebhookConfiguration:
		for i := range configuration.Webhooks {
			h := &configuration.Webhooks[i]
			h.ReinvocationPolicy = cmp.Or(h.ReinvocationPolicy, new(registrationv1.NeverReinvocationPolicy))
			h.FailurePolicy, h.MatchPolicy, h.TimeoutSeconds = defaultPolicies(h.FailurePolicy, h.MatchPolicy, h.TimeoutSeconds)
			h.NamespaceSelector, h.ObjectSelector = orEverything(h.NamespaceSelector), orEverything(h.ObjectSelector)
			defaultTargets(h.ClientConfig.Service, h.Rules)
		}
	case *registrationv1.ValidatingWebhookConfiguration:
		for i := range configuration.Webhooks {
			h := &configuration.Webhooks[i]
			h.FailurePolicy, h.MatchPolicy, h.TimeoutSeconds = defaultPolicies(h.FailurePolicy, h.MatchPolicy, h.TimeoutSeconds)
			h.NamespaceSelector, h.ObjectSelector = orEverything(h.NamespaceSelector), orEverything(h.ObjectSelector)
			defaultTargets(h.ClientConfig.Service, h.Rules)
		}
	}
}

func defaultPolicies(failure *registrationv1.FailurePolicyType, match *registrationv1.MatchPolicyType, seconds *int32,
) (*registrationv1.FailurePolicyType, *registrationv1.MatchPolicyType, *int32) {
	return cmp.Or(failure, new(registrationv1.Fail)), cmp.Or(match, new(registrationv1.Equivalent)), cmp.Or(seconds, new(int32(10)))
}

func orEverything(selector *metav1.LabelSelector) *metav1.LabelSelector {
	return cmp.Or(selector, &metav1.LabelSelector{})
}

func defaultTargets(service *registrationv1.ServiceReference, rules []registrationv1.RuleWithOperations) {
	if service != nil {
		service.Port = cmp.Or(service.Port, new(int32(443)))
	}
	for i := range rules {
		rules[i].Scope = cmp.Or(rules[i].Scope, new(registrationv1.AllScopes))
	}
}

func checkWebhooks(object runtime.Object) (errs field.ErrorList) {
	var hooks []webhook.WebhookAccessor
	switch configuration := object.(type) {
	case *registrationv1.MutatingWebhookConfiguration:
		for _, h := range configuration.Webhooks {
			hooks = append(hooks, webhook.NewMutatingWebhookAccessor("", "", &h))
		}
	case *registrationv1.ValidatingWebhookConfiguration:
		for _, h := range configuration.Webhooks {
			hooks = append(hooks, webhook.NewValidatingWebhookAccessor("", "", &h))
		}
	}
	names := sets.New[string]()
	for i, h := range hooks {
		path := field.NewPath("webhooks").Index(i)
		if names.Has(h.GetName()) {
			errs = append(errs, field.Duplicate(path.Child("name"), h.GetName()))
		}
		names.Insert(h.GetName())
		errs = append(errs, checkWebhook(path, h)...)
	}
	return errs
}

func checkWebhook(path *field.Path, h webhook.WebhookAccessor) field.ErrorList {
	selectors := metavalidation.LabelSelectorValidationOptions{}
	errs := slices.Concat(
		validation.IsFullyQualifiedName(path.Child("name"), h.GetName()),
		checkAddress(path.Child("clientConfig"), h.GetClientConfig()),
		oneOf(path.Child("failurePolicy"), h.GetFailurePolicy(), registrationv1.Fail, registrationv1.Ignore),
		oneOf(path.Child("matchPolicy"), h.GetMatchPolicy(), registrationv1.Equivalent, registrationv1.Exact),
		oneOf(path.Child("sideEffects"), h.GetSideEffects(),
			registrationv1.SideEffectClassNone, registrationv1.SideEffectClassNoneOnDryRun),
		metavalidation.ValidateLabelSelector(h.GetNamespaceSelector(), selectors, path.Child("namespaceSelector")),
		metavalidation.ValidateLabelSelector(h.GetObjectSelector(), selectors, path.Child("objectSelector")),
	)
	if mutating, ok := h.GetMutatingWebhook(); ok {
		errs = append(errs, oneOf(path.Child("reinvocationPolicy"), mutating.ReinvocationPolicy,
			registrationv1.IfNeededReinvocationPolicy, registrationv1.NeverReinvocationPolicy)...)
	}
	if seconds := *h.GetTimeoutSeconds(); seconds < 1 || seconds > 30 {
		errs = append(errs, field.Invalid(path.Child("timeoutSeconds"), seconds, "the timeout value must be between 1 and 30 seconds"))
	}
	if versions := h.GetAdmissionReviewVersions(); !slices.Contains(versions, "v1") && !slices.Contains(versions, "v1beta1") {
		errs = append(errs, field.Invalid(path.Child("admissionReviewVersions"), versions, "must include at least one of v1, v1beta1"))
	}
	for i, rule := range h.GetRules() {
		errs = append(errs, checkRule(path.Child("rules").Index(i), rule)...)
	}
	return errs
}

func checkAddress(path *field.Path, address registrationv1.WebhookClientConfig) field.ErrorList {
	switch service := address.Service; {
	case (address.URL == nil) == (service == nil):
		return field.ErrorList{field.Required(path, "exactly one of url or service is required")}
	case service == nil:
		return webhookutil.ValidateWebhookURL(path.Child("url"), *address.URL, true)
	default:
		return webhookutil.ValidateWebhookService(path.Child("service"), service.Namespace, service.Name, service.Path, *service.Port)
	}
}

func checkRule(path *field.Path, rule registrationv1.RuleWithOperations) field.ErrorList {
	errs := oneOf(path.Child("scope"), rule.Scope, registrationv1.AllScopes, registrationv1.ClusterScope, registrationv1.NamespacedScope)
	for i, operation := range rule.Operations {
		errs = append(errs, oneOf(path.Child("operations").Index(i), &operation,
			registrationv1.OperationAll, registrationv1.Connect, registrationv1.Create, registrationv1.Delete, registrationv1.Update)...)
	}
	lengths := []int{len(rule.Operations), len(rule.APIGroups), len(rule.APIVersions), len(rule.Resources)}
	for i, name := range []string{"operations", "apiGroups", "apiVersions", "resources"} {
		if lengths[i] == 0 {
			errs = append(errs, field.Required(path.Child(name), ""))
		}
	}
	return errs
}

func oneOf[T ~string](path *field.Path, value *T, allowed ...T) field.ErrorList {
	switch {
	case value == nil:
		return field.ErrorList{field.Required(path, "")}
	case !slices.Contains(allowed, *value):
		return field.ErrorList{field.NotSupported(path, *value, allowed)}
	default:
		return nil
	}
}
