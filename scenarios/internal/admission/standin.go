package admission

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios/internal/kubeadm"
	"github.com/azsim/azsim/scenarios/internal/manifest"
)

// standIns holds kubeadm's kinds by their endings, which other providers' kinds share.
var standIns = map[string]schema.GroupKind{
	"ControlPlane":         {Group: controlPlaneGroup, Kind: "KubeadmControlPlane"},
	"ControlPlaneTemplate": {Group: controlPlaneGroup, Kind: "KubeadmControlPlaneTemplate"},
	"Config":               {Group: bootstrapGroup, Kind: "KubeadmConfig"},
	"ConfigTemplate":       {Group: bootstrapGroup, Kind: "KubeadmConfigTemplate"},
}

// Installed reports whether a script has brought the CRD of a kind, which then needs no stand-in.
type Installed func(schema.GroupKind) bool

// standInFor returns the kind that takes the place of another control plane or bootstrap provider's.
func standInFor(kind schema.GroupVersionKind, installed Installed) (schema.GroupKind, bool) {
	if installed(kind.GroupKind()) {
		return schema.GroupKind{}, false
	}
	for ending, standIn := range standIns {
		role, _, _ := strings.Cut(standIn.Group, ".")
		if !strings.HasPrefix(kind.Group, role+".") || !strings.HasSuffix(kind.Kind, ending) {
			continue
		}
		// A near miss is a slip, and is refused as one.
		return standIn, kind.Kind != standIn.Kind && input.Suggest(strings.TrimSuffix(kind.Kind, ending), []string{"Kubeadm"}) == ""
	}
	return schema.GroupKind{}, false
}

// StandIn rewrites an object of another control plane or bootstrap provider as one of
// kubeadm's, with only the fields of Cluster API's contract, and returns a warning that
// says so. In Cluster API's own objects it rewrites the references to such objects.
func StandIn(o manifest.Object, installed Installed) []error {
	kind := o.GroupVersionKind()
	if kind.Group == coreGroup {
		referToStandIns(o.Unstructured, installed)
	}
	standIn, ok := standInFor(kind, installed)
	if !ok {
		return nil
	}
	annotations := labels.Merge(o.GetAnnotations(), labels.Set{kubeadm.StandsInForAnnotation: kind.Kind})
	spec := map[string]any{"format": "cloud-config"}
	switch standIn.Kind {
	case "KubeadmControlPlane":
		var hosted bool
		if spec, hosted = controlPlaneSpec(fieldsAt(o.Object, "spec")); hosted {
			annotations[kubeadm.HostedAtAnnotation] = ""
		}
	case "KubeadmControlPlaneTemplate":
		spec = map[string]any{"template": map[string]any{"spec": map[string]any{"kubeadmConfigSpec": spec}}}
	case "KubeadmConfigTemplate":
		spec = map[string]any{"template": map[string]any{"spec": spec}}
	}
	o.SetGroupVersionKind(standIn.WithVersion(storedVersion))
	o.SetAnnotations(annotations)
	o.Object["spec"] = spec
	return []error{o.Errorf("kind", "%s %s: its provider does not run here; a stand-in, %s/%[2]s, does what Cluster API's contract asks",
		kind.Kind, o.GetName(), strings.ToLower(standIn.Kind))}
}

func referToStandIns(doc *unstructured.Unstructured, installed Installed) {
	if doc.GetKind() == "ClusterClass" {
		keepDefinitions(doc, func(definition map[string]any) bool {
			_, replaced := standInFor(kindOf(fieldsAt(definition, "selector")), installed)
			return !replaced
		})
	}
	eachMapping(doc.Object["spec"], func(reference map[string]any) {
		standIn, ok := standInFor(kindOf(reference), installed)
		if !ok {
			return
		}
		reference["kind"] = standIn.Kind
		if reference["apiGroup"] != nil {
			reference["apiGroup"] = standIn.Group
		} else {
			reference["apiVersion"] = standIn.Group + "/" + storedVersion
		}
		if doc.GetKind() == "MachineDeployment" { // kubeadm's rule on versions is not the other provider's
			check := string(clusterv1.MachineSetPreflightCheckKubeadmVersionSkew)
			skip := labels.Set{clusterv1.MachineSetSkipPreflightChecksAnnotation: check}
			doc.SetAnnotations(labels.Merge(skip, doc.GetAnnotations()))
		}
	})
}

// machineTemplatePaths lists where control plane providers name their machines' template.
var machineTemplatePaths = []string{
	"machineTemplate.spec.infrastructureRef", "machineTemplate.infrastructureRef", "machineTemplate.infrastructureTemplate",
	"infrastructureRef", "infrastructureTemplate",
}

// defaultVersion is for a provider that would pick a version by itself.
const defaultVersion = "v1.34.1"

// controlPlaneSpec also reports whether the control plane is hosted, and so has no machines.
func controlPlaneSpec(written map[string]any) (spec map[string]any, hosted bool) {
	version, _, _ := unstructured.NestedString(written, "version")
	agentVersion, _, _ := unstructured.NestedString(written, "agentConfig", "version")
	replicas, counted, _ := unstructured.NestedInt64(written, "replicas")
	if !counted {
		replicas = 1
	}
	var template map[string]any
	for _, path := range machineTemplatePaths {
		if template = fieldsAt(written, strings.Split(path, ".")...); template["name"] != nil {
			break
		}
	}
	if hosted = template["name"] == nil; hosted {
		// The schema demands a template, though none is ever read.
		replicas, template = 0, map[string]any{"apiGroup": infrastructureGroup, "kind": "AzureMachineTemplate", "name": "none"}
	}
	reference := map[string]any{"apiGroup": kindOf(template).Group, "kind": template["kind"], "name": template["name"]}
	return map[string]any{
		"replicas":        replicas,
		"version":         "v" + strings.TrimPrefix(cmp.Or(version, agentVersion, defaultVersion), "v"),
		"machineTemplate": map[string]any{"spec": map[string]any{"infrastructureRef": reference}},
	}, hosted
}
