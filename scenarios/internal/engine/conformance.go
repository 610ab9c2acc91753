package engine

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
)

// This file lets another provider take the catalog: it is spared the bundled one's
// own promises, its CRDs are treated as Cluster API and clusterctl treat them, and
// the kinds that it lists are served.

// parseBundled reads one of:
//
//	bundled            the whole scenario is about the bundled provider
//	bundled COMMAND    this line is
func parseBundled(c *checker, a *arguments) (action, error) {
	if err := c.needsClusterAPI("bundled", ""); err != nil {
		return nil, err
	}
	words := a.rest()
	if len(words) == 0 {
		c.Bundled = true
		return nil, c.inHeader()
	}
	run, err := c.nested(words)
	return func(r *Run) error {
		if !r.hasBundledProvider() {
			r.World.Note("left out, since only the bundled provider promises it")
			return nil
		}
		return run(r)
	}, err
}

func (r *Run) hasBundledProvider() bool {
	return r.engine.bundled && !slices.Contains(r.programs, "provider")
}

// Skipped says why the program is not run, or returns "". Linked says that a provider
// of the user's is linked in.
func (p *Program) Skipped(linked bool) string {
	if p.Bundled && (linked || slices.Contains(p.Programs, "provider")) {
		return "only the bundled provider promises what it shows"
	}
	return ""
}

var (
	// referenced matches the kinds, with their groups, that Cluster API's objects refer to.
	referenced = regexp.MustCompile(
		`((Cluster|Machine|MachinePool|ControlPlane)(Template)?\.(infrastructure|controlplane)|Config(Template)?\.bootstrap)` +
			`\.cluster\.x-k8s\.io$`)
	contractLabel = regexp.MustCompile(`^cluster\.x-k8s\.io/v\d`)
)

// checkContract refuses a provider's CRD that does not say which of its versions Cluster
// API is to read. Without that, Cluster API only logs an error and nothing comes up.
func checkContract(crd *apiextensionsv1.CustomResourceDefinition) error {
	if !referenced.MatchString(crd.Spec.Names.Kind+"."+crd.Spec.Group) || len(crd.Spec.Versions) == 0 {
		return nil
	}
	for label, versions := range crd.Labels {
		for _, version := range crd.Spec.Versions {
			if contractLabel.MatchString(label) && version.Served && slices.Contains(strings.Split(versions, "_"), version.Name) {
				return nil
			}
		}
	}
	return fmt.Errorf("CustomResourceDefinition %s has no contract label that names a version it serves, such as %q, "+
		"so Cluster API cannot read its objects; a provider's kustomize files usually add that label",
		crd.Name, clusterv1.GroupVersion.String()+": "+crd.Spec.Versions[len(crd.Spec.Versions)-1].Name)
}

// withClusterctlLabel returns labels with the one that `clusterctl init` gives a
// provider's CRDs. A move passes over the kinds that lack it.
func withClusterctlLabel(labels map[string]string) map[string]string {
	with := map[string]string{clusterctlv1.ClusterctlLabel: ""}
	maps.Copy(with, labels)
	return with
}

// labelAsClusterctl labels the CRDs of a manifest that is a provider's.
func labelAsClusterctl(objects []*unstructured.Unstructured) {
	for _, o := range objects {
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
		ofProvider := o.GetLabels()[clusterv1.ProviderNameLabel] != "" || strings.HasSuffix(group, clusterv1.GroupVersion.Group)
		if o.GroupVersionKind().GroupKind() == crdKind && ofProvider {
			o.SetLabels(withClusterctlLabel(o.GetLabels()))
		}
	}
}

// listedKinds returns the definitions of two kinds of ASO's that upstream's provider lists
// for every AKS cluster. The stand-in for ASO does nothing with their objects.
func listedKinds() []*apiextensionsv1.CustomResourceDefinition {
	define := func(group, version, kind string) *apiextensionsv1.CustomResourceDefinition {
		plural := strings.ToLower(kind) + "s"
		return &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: group, Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{
					Kind: kind, ListKind: kind + "List", Plural: plural, Singular: strings.ToLower(kind),
				},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: version, Served: true, Storage: true,
					Schema: &apiextensionsv1.CustomResourceValidation{
						OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
					},
				}},
			},
		}
	}
	return []*apiextensionsv1.CustomResourceDefinition{
		define("containerservice.azure.com", "v1api20250301", "FleetsMember"),
		define("kubernetesconfiguration.azure.com", "v1api20230501", "Extension"),
	}
}
