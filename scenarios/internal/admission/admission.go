// Package admission does to a manifest's objects what a management cluster's
// webhooks would: it converts Cluster API's v1beta1 kinds to v1beta2, then
// defaults and validates them, all with upstream's own functions. It needs no
// API server, so a manifest can be checked before a run.
package admission

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	bootstrapv1beta1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta1"
	controlplanev1beta1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"

	"github.com/azsim/azsim/controllers"
	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/scenarios/internal/capi"
)

// Skipped is the error for an object that has no meaning in a simulation, such
// as an add-on. The rest of its manifest can still be applied.
type Skipped struct {
	Kind   schema.GroupKind
	Name   string
	Reason string
}

func (s *Skipped) Error() string {
	return fmt.Sprintf("skipping %s %s: %s", s.Kind.Kind, s.Name, s.Reason)
}

// notRun lists the kinds of known groups that are skipped, with the reason.
var notRun = map[string]string{"CustomResourceDefinition": "the simulator serves a fixed set of kinds"}

// knownKinds holds every kind and version that a manifest may use.
var knownKinds = sync.OnceValues(func() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	err := errors.Join(
		capi.AddToScheme(scheme),
		clusterv1beta1.AddToScheme(scheme),
		bootstrapv1beta1.AddToScheme(scheme),
		controlplanev1beta1.AddToScheme(scheme),
		controllers.AddToScheme(scheme),
		capi.OpenGates(),
	)
	addTemplates(scheme)
	return scheme, err
})

// addTemplates registers the provider's kinds that have a CRD and no Go type.
func addTemplates(scheme *runtime.Scheme) {
	for kind := range maps.Clone(scheme.KnownTypes(infrav1.GroupVersion)) {
		if template := infrav1.GroupVersion.WithKind(kind + "Template"); templated.MatchString(kind) && !scheme.Recognizes(template) {
			scheme.AddKnownTypeWithName(template, &unstructured.Unstructured{})
			scheme.AddKnownTypeWithName(infrav1.GroupVersion.WithKind(template.Kind+"List"), &unstructured.UnstructuredList{})
		}
	}
}

var templated = regexp.MustCompile(`^Azure.*(Cluster|ControlPlane|MachinePool)$`)

// Admit returns doc as it should be stored, or an *Error or *Skipped. Old is the
// object that doc replaces, or nil. Neither is changed.
func Admit(ctx context.Context, doc, old *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	scheme, err := knownKinds()
	if err != nil {
		return nil, err
	}
	doc = withoutStatus(doc)
	useServedVersion(scheme, doc)
	if err := checkKind(scheme, doc); err != nil {
		return nil, err
	}
	kind := doc.GroupVersionKind()
	switch admit, ok := upstreamKinds[kind.GroupKind()]; {
	case ok:
		doc, err = admit(ctx, scheme, doc, withoutStatus(old))
		if err == nil {
			err = checkReferences(scheme, doc)
		}
	case kind.Group == infrastructureGroup || strings.HasSuffix(kind.Group, ".azure.com"):
		doc, err = admitProviderKind(doc, old)
	default:
		_, err = decodeStrictly(scheme, doc)
	}
	if err != nil {
		return nil, Explain(err)
	}
	return doc, nil
}

const infrastructureGroup = "infrastructure.cluster.x-k8s.io"

// asoVersion matches the versions of ASO's kinds, which are named after ARM's.
var asoVersion = regexp.MustCompile(`^v(1api)?\d{8}(preview)?$`)

// useServedVersion moves an ASO object to the one version of its kind that is served. The stand-in reads them all alike.
func useServedVersion(scheme *runtime.Scheme, doc *unstructured.Unstructured) {
	kind := doc.GroupVersionKind()
	if !strings.HasSuffix(kind.Group, ".azure.com") || !asoVersion.MatchString(kind.Version) {
		return
	}
	if served := scheme.VersionsForGroupKind(kind.GroupKind()); len(served) > 0 {
		doc.SetAPIVersion(served[0].String())
	}
}

// admitProviderKind is not strict: the provider keeps fields that it does not act on.
func admitProviderKind(doc, old *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if err := controllers.Default(doc); err != nil {
		return nil, err
	}
	return doc, controllers.Validate(doc, old).ToAggregate()
}

func checkKind(scheme *runtime.Scheme, doc *unstructured.Unstructured) error {
	kind := doc.GroupVersionKind()
	switch {
	case kind.Version == "":
		return &Error{"apiVersion", fmt.Sprintf("apiVersion %q is not of the form GROUP/VERSION", doc.GetAPIVersion())}
	case !scheme.IsGroupRegistered(kind.Group):
		return &Skipped{kind.GroupKind(), doc.GetName(), "the simulator does not know the API group " + kind.Group}
	case notRun[kind.Kind] != "":
		return &Skipped{kind.GroupKind(), doc.GetName(), notRun[kind.Kind]}
	case scheme.Recognizes(kind):
		return nil
	}
	var versions []string
	for _, version := range scheme.VersionsForGroupKind(kind.GroupKind()) {
		versions = append(versions, version.String())
	}
	if len(versions) > 0 {
		return &Error{"apiVersion", fmt.Sprintf("%s has no version %s; use %s", kind.Kind, kind.Version, strings.Join(versions, " or "))}
	}
	return &Error{"kind", unknownKind(scheme, kind.GroupKind())}
}

// unknownKind says that a group lacks a kind, and which kinds it has.
func unknownKind(scheme *runtime.Scheme, kind schema.GroupKind) string {
	message := fmt.Sprintf("unknown kind %q in API group %q", kind.Kind, kind.Group)
	known := map[string]bool{}
	for other := range scheme.AllKnownTypes() {
		listed := scheme.Recognizes(other.GroupVersion().WithKind(other.Kind + "List"))
		if other.Group == kind.Group && listed && notRun[other.Kind] == "" {
			known[other.Kind] = true
		}
	}
	if len(known) == 0 {
		return message
	}
	return message + "; the simulator has " + strings.Join(slices.Sorted(maps.Keys(known)), ", ")
}

// references lists where Cluster API's kinds name other objects.
var references = []string{
	"spec.infrastructureRef", "spec.controlPlaneRef", "spec.bootstrap.configRef",
	"spec.template.spec.infrastructureRef", "spec.template.spec.bootstrap.configRef",
	"spec.machineTemplate.spec.infrastructureRef",
}

// checkReferences refuses a reference to an unknown kind, which a real cluster
// would accept and then wait on for ever.
func checkReferences(scheme *runtime.Scheme, doc *unstructured.Unstructured) error {
	for _, path := range references {
		reference, found, _ := unstructured.NestedStringMap(doc.Object, strings.Split(path, ".")...)
		kind := schema.GroupKind{Group: reference["apiGroup"], Kind: reference["kind"]}
		if found && len(scheme.VersionsForGroupKind(kind)) == 0 {
			return &Error{path + ".kind", path + ": " + unknownKind(scheme, kind)}
		}
	}
	return nil
}

// withoutStatus returns a copy without the status, which no apply can set.
func withoutStatus(doc *unstructured.Unstructured) *unstructured.Unstructured {
	if doc == nil {
		return nil
	}
	doc = doc.DeepCopy()
	delete(doc.Object, "status")
	return doc
}
