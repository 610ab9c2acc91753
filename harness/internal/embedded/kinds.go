package embedded

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// apiObject is a Kubernetes object with standard metadata.
type apiObject interface {
	runtime.Object
	metav1.Object
}

// trait is a way in which the strategies of built-in kinds differ.
type trait uint

const (
	clusterScoped  trait = 1 << iota
	hasStatus            // the status is written through its own subresource
	hasScale             // spec.replicas can be written through the scale subresource
	hasGeneration        // the generation starts at 1 and counts changes to the spec
	createOnUpdate       // PUT creates a missing object
	needsVersion         // PUT must carry a resourceVersion
	returnsDeleted       // DELETE answers with the object, not with a Status
	inAll                // `kubectl get all` lists it

	workload = hasStatus | hasGeneration | inAll
)

// kind is a built-in resource.
type kind struct {
	version      schema.GroupVersion
	object, list runtime.Object
	traits       trait
	shortName    string
}

var (
	apps       = appsv1.SchemeGroupVersion
	batch      = batchv1.SchemeGroupVersion
	core       = corev1.SchemeGroupVersion
	networking = networkingv1.SchemeGroupVersion
	rbac       = rbacv1.SchemeGroupVersion
	volumes    = storagev1.SchemeGroupVersion
)

var kinds = []kind{
	{core, &corev1.ConfigMap{}, &corev1.ConfigMapList{}, 0, "cm"},
	{core, &corev1.Endpoints{}, &corev1.EndpointsList{}, createOnUpdate, "ep"}, //nolint:staticcheck // deprecated, and still served
	{core, &corev1.Event{}, &corev1.EventList{}, createOnUpdate, "ev"},
	{core, &corev1.LimitRange{}, &corev1.LimitRangeList{}, createOnUpdate, "limits"},
	{core, &corev1.Namespace{}, &corev1.NamespaceList{}, clusterScoped | hasStatus | returnsDeleted, "ns"},
	{core, &corev1.Node{}, &corev1.NodeList{}, clusterScoped | hasStatus, "no"},
	{core, &corev1.PersistentVolume{}, &corev1.PersistentVolumeList{}, clusterScoped | hasStatus | returnsDeleted, "pv"},
	{core, &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolumeClaimList{}, hasStatus | returnsDeleted, "pvc"},
	{core, &corev1.Pod{}, &corev1.PodList{}, workload | returnsDeleted, "po"},
	{core, &corev1.ResourceQuota{}, &corev1.ResourceQuotaList{}, hasStatus | returnsDeleted, "quota"},
	{core, &corev1.Secret{}, &corev1.SecretList{}, 0, ""},
	{core, &corev1.Service{}, &corev1.ServiceList{}, hasStatus | createOnUpdate | returnsDeleted | inAll, "svc"},
	{core, &corev1.ServiceAccount{}, &corev1.ServiceAccountList{}, returnsDeleted, "sa"},

	{registration, &registrationv1.MutatingWebhookConfiguration{}, &registrationv1.MutatingWebhookConfigurationList{},
		clusterScoped | hasGeneration | needsVersion, ""},
	{registration, &registrationv1.ValidatingWebhookConfiguration{}, &registrationv1.ValidatingWebhookConfigurationList{},
		clusterScoped | hasGeneration | needsVersion, ""},

	{apps, &appsv1.ControllerRevision{}, &appsv1.ControllerRevisionList{}, 0, ""},
	{apps, &appsv1.DaemonSet{}, &appsv1.DaemonSetList{}, workload, "ds"},
	{apps, &appsv1.Deployment{}, &appsv1.DeploymentList{}, workload | hasScale, "deploy"},
	{apps, &appsv1.ReplicaSet{}, &appsv1.ReplicaSetList{}, workload | hasScale, "rs"},
	{apps, &appsv1.StatefulSet{}, &appsv1.StatefulSetList{}, workload | hasScale, "sts"},

	{batch, &batchv1.CronJob{}, &batchv1.CronJobList{}, workload, "cj"},
	{batch, &batchv1.Job{}, &batchv1.JobList{}, workload, ""},

	{networking, &networkingv1.Ingress{}, &networkingv1.IngressList{}, hasStatus | hasGeneration, "ing"},
	{networking, &networkingv1.IngressClass{}, &networkingv1.IngressClassList{}, clusterScoped | hasGeneration, ""},
	{networking, &networkingv1.NetworkPolicy{}, &networkingv1.NetworkPolicyList{}, hasGeneration, "netpol"},

	{rbac, &rbacv1.ClusterRole{}, &rbacv1.ClusterRoleList{}, clusterScoped | createOnUpdate, ""},
	{rbac, &rbacv1.ClusterRoleBinding{}, &rbacv1.ClusterRoleBindingList{}, clusterScoped | createOnUpdate, ""},
	{rbac, &rbacv1.Role{}, &rbacv1.RoleList{}, createOnUpdate, ""},
	{rbac, &rbacv1.RoleBinding{}, &rbacv1.RoleBindingList{}, createOnUpdate, ""},

	{volumes, &storagev1.CSIDriver{}, &storagev1.CSIDriverList{}, clusterScoped | needsVersion | returnsDeleted, ""},
	{volumes, &storagev1.CSINode{}, &storagev1.CSINodeList{}, clusterScoped | needsVersion | returnsDeleted, ""},
	{volumes, &storagev1.StorageClass{}, &storagev1.StorageClassList{}, clusterScoped | returnsDeleted, "sc"},
	{volumes, &storagev1.VolumeAttachment{}, &storagev1.VolumeAttachmentList{},
		clusterScoped | hasStatus | needsVersion | returnsDeleted, ""},

	{apiextensionsv1.SchemeGroupVersion, &apiextensionsv1.CustomResourceDefinition{}, &apiextensionsv1.CustomResourceDefinitionList{},
		clusterScoped | hasStatus | hasGeneration | needsVersion, "crd"},
	{autoscalingv2.SchemeGroupVersion, &autoscalingv2.HorizontalPodAutoscaler{}, &autoscalingv2.HorizontalPodAutoscalerList{},
		hasStatus | inAll, "hpa"},
	{coordinationv1.SchemeGroupVersion, &coordinationv1.Lease{}, &coordinationv1.LeaseList{}, createOnUpdate | needsVersion, ""},
	{discoveryv1.SchemeGroupVersion, &discoveryv1.EndpointSlice{}, &discoveryv1.EndpointSliceList{}, hasGeneration, ""},
	{eventsv1.SchemeGroupVersion, &eventsv1.Event{}, &eventsv1.EventList{}, createOnUpdate, "ev"},
	{policyv1.SchemeGroupVersion, &policyv1.PodDisruptionBudget{}, &policyv1.PodDisruptionBudgetList{},
		hasStatus | hasGeneration | needsVersion, "pdb"},
	{schedulingv1.SchemeGroupVersion, &schedulingv1.PriorityClass{}, &schedulingv1.PriorityClassList{},
		clusterScoped | hasGeneration, "pc"},
}

// kindOf returns the row of an object that is known to have one.
func kindOf(object runtime.Object) kind {
	return kinds[slices.IndexFunc(kinds, func(k kind) bool { return reflect.TypeOf(k.object) == reflect.TypeOf(object) })]
}

func (k kind) is(t trait) bool { return k.traits&t != 0 }

func (k kind) name() string { return reflect.TypeOf(k.object).Elem().Name() }

func (k kind) groupKind() schema.GroupKind { return k.version.WithKind(k.name()).GroupKind() }

func (k kind) resource() schema.GroupResource {
	plural, _ := meta.UnsafeGuessKindToResource(k.version.WithKind(k.name()))
	return plural.GroupResource()
}

func (k kind) singular() schema.GroupResource {
	return schema.GroupResource{Group: k.version.Group, Resource: strings.ToLower(k.name())}
}

// builtinVersions returns the built-in API groups. They hold no objects, so
// every backend in the process shares them.
var builtinVersions = sync.OnceValue(func() map[schema.GroupVersion]*builtinVersion {
	versions := map[schema.GroupVersion]*builtinVersion{}
	for _, k := range kinds {
		if versions[k.version] == nil {
			versions[k.version] = &builtinVersion{version: k.version}
		}
		versions[k.version].kinds = append(versions[k.version].kinds, k)
	}
	return versions
})
