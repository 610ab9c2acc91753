package workload

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// isLoadBalancer reports whether an object is a Service that asks a cloud provider for an address.
func isLoadBalancer(o *unstructured.Unstructured) bool {
	serviceType, _, _ := unstructured.NestedString(o.Object, "spec", "type")
	return o.GetAPIVersion() == "v1" && o.GetKind() == "Service" && serviceType == "LoadBalancer"
}

// serviceSchema describes the fields of a Service that a cloud provider acts on. It has no CRD to say so.
func serviceSchema() *apiextensionsv1.JSONSchemaProps {
	type properties = map[string]apiextensionsv1.JSONSchemaProps
	choice := func(values ...string) apiextensionsv1.JSONSchemaProps {
		schema := apiextensionsv1.JSONSchemaProps{Type: "string"}
		for _, value := range values {
			schema.Enum = append(schema.Enum, apiextensionsv1.JSON{Raw: []byte(encode(value))})
		}
		return schema
	}
	return &apiextensionsv1.JSONSchemaProps{Properties: properties{"spec": {Type: "object", Properties: properties{
		"type":                     choice("LoadBalancer", "ClusterIP"),
		"externalTrafficPolicy":    choice("Cluster", "Local"),
		"sessionAffinity":          choice("None", "ClientIP"),
		"ports":                    {Type: "array"},
		"loadBalancerSourceRanges": {Type: "array"},
	}}}}
}
