package controllers

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/controllers/internal/passed"
)

//go:embed crds/*.yaml
var crdFiles embed.FS

// templated lists the kinds that a ClusterClass makes from a template which no controller reads.
var templated = []string{
	"AzureCluster", "AzureMachinePool", "AzureManagedCluster", "AzureManagedControlPlane", "AzureManagedMachinePool",
	"AzureASOManagedCluster", "AzureASOManagedControlPlane", "AzureASOManagedMachinePool",
}

// CRDs returns the definitions of the provider's kinds and of ASO's.
func CRDs() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	paths, err := fs.Glob(crdFiles, "crds/*.yaml")
	if err != nil {
		return nil, err
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, path := range paths {
		data, err := crdFiles.ReadFile(path)
		if err != nil {
			return nil, err
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := yaml.Unmarshal(data, crd); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		spec := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
		passed.Declare(crd.Spec.Names.Kind, &spec) // which fills the maps that spec shares with crd
		if crds = append(crds, crd); slices.Contains(templated, crd.Spec.Names.Kind) {
			crds = append(crds, templateOf(crd))
		}
	}
	return crds, nil
}

// templateOf returns the definition of a kind's template. It requires no field, since a class's patches may add it.
func templateOf(base *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	type properties = map[string]apiextensionsv1.JSONSchemaProps
	crd := base.DeepCopy()
	names, version := &crd.Spec.Names, &crd.Spec.Versions[0]
	names.Kind += "Template"
	names.ListKind, names.Singular = names.Kind+"List", strings.ToLower(names.Kind)
	names.Plural = names.Singular + "s"
	crd.Name, version.Subresources = names.Plural+"."+crd.Spec.Group, nil

	root := version.Schema.OpenAPIV3Schema.Properties
	spec := root["spec"]
	spec.Required = nil
	root["spec"] = apiextensionsv1.JSONSchemaProps{Type: "object", Properties: properties{
		"template": {Type: "object", Properties: properties{"metadata": {Type: "object", XPreserveUnknownFields: new(true)}, "spec": spec}},
	}}
	delete(root, "status")
	return crd
}
