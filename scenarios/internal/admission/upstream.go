package admission

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	bootstraphooks "sigs.k8s.io/cluster-api/bootstrap/kubeadm/webhooks/admission"
	bootstrapconversion "sigs.k8s.io/cluster-api/bootstrap/kubeadm/webhooks/conversion"
	controlplanehooks "sigs.k8s.io/cluster-api/controlplane/kubeadm/webhooks/admission"
	controlplaneconversion "sigs.k8s.io/cluster-api/controlplane/kubeadm/webhooks/conversion"
	corehooks "sigs.k8s.io/cluster-api/core/webhooks/admission"
	coreconversion "sigs.k8s.io/cluster-api/core/webhooks/conversion"
	webhook "sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	strictjson "sigs.k8s.io/json"

	"github.com/azsim/azsim/scenarios/internal/kubeadm"
)

const storedVersion = "v1beta2"

type admitFunc func(ctx context.Context, scheme *runtime.Scheme, doc, old *unstructured.Unstructured) (*unstructured.Unstructured, error)

var (
	coreGroup         = clusterv1.GroupVersion.Group
	bootstrapGroup    = bootstrapv1.GroupVersion.Group
	controlPlaneGroup = controlplanev1.GroupVersion.Group
)

var upstreamKinds = map[schema.GroupKind]admitFunc{
	{Group: coreGroup, Kind: "Cluster"}: upstream(
		coreconversion.ConvertClusterV1Beta1ToHub, &corehooks.Cluster{}),
	{Group: coreGroup, Kind: "ClusterClass"}: upstream(
		coreconversion.ConvertClusterClassV1Beta1ToHub, &corehooks.ClusterClass{}),
	{Group: coreGroup, Kind: "Machine"}: upstream(
		coreconversion.ConvertMachineV1Beta1ToHub, &corehooks.Machine{}),
	{Group: coreGroup, Kind: "MachineDeployment"}: upstream(
		coreconversion.ConvertMachineDeploymentV1Beta1ToHub, &corehooks.MachineDeployment{}),
	{Group: coreGroup, Kind: "MachineDrainRule"}: upstream(
		coreconversion.ConvertMachineDrainRuleV1Beta1ToHub, &corehooks.MachineDrainRule{}),
	{Group: coreGroup, Kind: "MachineHealthCheck"}: upstream(
		coreconversion.ConvertMachineHealthCheckV1Beta1ToHub, &corehooks.MachineHealthCheck{}),
	{Group: coreGroup, Kind: "MachinePool"}: upstream(
		coreconversion.ConvertMachinePoolV1Beta1ToHub, &corehooks.MachinePool{}),
	{Group: coreGroup, Kind: "MachineSet"}: upstream(
		coreconversion.ConvertMachineSetV1Beta1ToHub, &corehooks.MachineSet{}),
	{Group: bootstrapGroup, Kind: "KubeadmConfig"}: upstream(
		bootstrapconversion.ConvertKubeadmConfigV1Beta1ToHub, &bootstraphooks.KubeadmConfig{}),
	{Group: bootstrapGroup, Kind: "KubeadmConfigTemplate"}: upstream(
		bootstrapconversion.ConvertKubeadmConfigTemplateV1Beta1ToHub, &bootstraphooks.KubeadmConfigTemplate{}),
	{Group: controlPlaneGroup, Kind: "KubeadmControlPlane"}: upstream(
		controlplaneconversion.ConvertKubeadmControlPlaneV1Beta1ToHub, &controlplanehooks.KubeadmControlPlane{}),
	{Group: controlPlaneGroup, Kind: "KubeadmControlPlaneTemplate"}: upstream(
		controlplaneconversion.ConvertKubeadmControlPlaneTemplateV1Beta1ToHub, &controlplanehooks.KubeadmControlPlaneTemplate{}),
}

// upstream admits one kind with its converter and its webhook.
func upstream[Beta1, Stored runtime.Object](convert func(context.Context, Beta1, Stored) error, hook webhook.Validator[Stored]) admitFunc {
	decode := func(ctx context.Context, scheme *runtime.Scheme, doc *unstructured.Unstructured) (stored Stored, err error) {
		object, err := decodeStrictly(scheme, doc)
		if beta1, ok := object.(Beta1); ok {
			object, err = toStored(ctx, scheme, beta1, convert)
		}
		stored, _ = object.(Stored)
		return stored, err
	}
	return func(ctx context.Context, scheme *runtime.Scheme, doc, old *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		useStoredTemplates(doc)
		keepReplicas(doc, old)
		dropBlankKeys(doc)
		object, err := decode(ctx, scheme, doc)
		if err != nil {
			return nil, err
		}
		stored := doc.GroupVersionKind().GroupKind().WithVersion(storedVersion)
		if needsLiveWebhook(doc, old) || doc.GetAnnotations()[kubeadm.StandsInForAnnotation] != "" {
			return encode(object, stored)
		}
		// Defaulters are always told of a creation: for an update they need a
		// decoder that only a webhook server can set, and only to keep replicas.
		ctx = webhook.NewContextWithRequest(ctx, webhook.Request{
			AdmissionRequest: admissionv1.AdmissionRequest{Operation: admissionv1.Create},
		})
		if defaulter, ok := hook.(webhook.Defaulter[Stored]); ok {
			if err := defaulter.Default(ctx, object); err != nil {
				return nil, err
			}
		}
		if old == nil {
			_, err = hook.ValidateCreate(ctx, object)
		} else if previous, decodeErr := decode(ctx, scheme, old); decodeErr != nil {
			err = decodeErr
		} else {
			_, err = hook.ValidateUpdate(ctx, previous, object)
		}
		if err != nil {
			return nil, err
		}
		return encode(object, stored)
	}
}

// toStored converts an object, and drops the status that conversion makes up.
func toStored[Beta1, Stored runtime.Object](
	ctx context.Context, scheme *runtime.Scheme, object Beta1, convert func(context.Context, Beta1, Stored) error,
) (runtime.Object, error) {
	kind := object.GetObjectKind().GroupVersionKind().GroupKind().WithVersion(storedVersion)
	converted, err := scheme.New(kind)
	if err != nil {
		return nil, err
	}
	if err := convert(ctx, object, converted.(Stored)); err != nil {
		return nil, err
	}
	doc, err := encode(converted, kind)
	if err != nil {
		return nil, err
	}
	return decodeStrictly(scheme, doc)
}

// keepReplicas stops a manifest that leaves replicas to an autoscaler from
// resetting them to the default.
func keepReplicas(doc, old *unstructured.Unstructured) {
	spec, ok := doc.Object["spec"].(map[string]any)
	if old == nil || !ok || spec["replicas"] != nil {
		return
	}
	if replicas, found, _ := unstructured.NestedInt64(old.Object, "spec", "replicas"); found {
		spec["replicas"] = replicas
	}
}

// dropBlankKeys removes empty SSH keys from a kubeadm configuration's users.
// The schema refuses them, yet Windows templates hold one unless a variable is set.
func dropBlankKeys(doc *unstructured.Unstructured) {
	for _, path := range []string{"spec.users", "spec.template.spec.users", "spec.kubeadmConfigSpec.users"} {
		field, _, _ := unstructured.NestedFieldNoCopy(doc.Object, strings.Split(path, ".")...)
		users, _ := field.([]any)
		for _, user := range users {
			fields, _ := user.(map[string]any)
			if keys, ok := fields["sshAuthorizedKeys"].([]any); ok {
				fields["sshAuthorizedKeys"] = slices.DeleteFunc(keys, func(key any) bool { return key == "" || key == nil })
			}
		}
	}
}

// decodeStrictly refuses unknown fields, as kubectl does.
func decodeStrictly(scheme *runtime.Scheme, doc *unstructured.Unstructured) (runtime.Object, error) {
	object, err := scheme.New(doc.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	data, err := doc.MarshalJSON()
	if err != nil {
		return nil, err
	}
	unknown, err := strictjson.UnmarshalStrict(data, object)
	if err != nil {
		return nil, err
	}
	if len(unknown) > 0 {
		return nil, utilerrors.NewAggregate(unknown)
	}
	return object, nil
}

func encode(object runtime.Object, kind schema.GroupVersionKind) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	doc := &unstructured.Unstructured{Object: fields}
	doc.SetGroupVersionKind(kind)
	return doc, nil
}
