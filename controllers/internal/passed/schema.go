package passed

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

var (
	text     = schema{Type: "string"}
	flag     = schema{Type: "boolean"}
	number   = schema{Type: "integer", Format: "int32"}
	quantity = schema{XPreserveUnknownFields: new(true)} // a number or a string
	texts    = listOf(text)
	textMap  = schema{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &text}}
)

func listOf(item schema) schema {
	return schema{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &item}}
}

func object(properties map[string]schema) schema {
	return schema{Type: "object", Properties: properties, XPreserveUnknownFields: new(true)}
}

// places says, for each kind, below which paths of its spec the tables' fields stand. Lists take no step.
var places = map[string]map[string][]Table{
	"AzureCluster": {
		"networkSpec.subnets.":                                         {Subnet},
		"networkSpec.subnets.securityGroup.securityRules.":             {SecurityRule},
		"networkSpec.vnet.peerings.":                                   {ForwardPeering, ReversePeering},
		"bastionSpec.azureBastion.subnet.":                             {Subnet},
		"bastionSpec.azureBastion.subnet.securityGroup.securityRules.": {SecurityRule},
	},
	"AzureMachine":             {"": {Machine, MachineInterface}, "dataDisks.": {DataDisk}},
	"AzureMachineTemplate":     {"template.spec.": {Machine, MachineInterface}, "template.spec.dataDisks.": {DataDisk}},
	"AzureMachinePool":         {"": {ScaleSet, ScaleSetPlan, ScaleSetProfile, ScaleSetInterface}, "template.dataDisks.": {DataDisk}},
	"AzureManagedControlPlane": {"": {ManagedCluster, ManagedSubnet}},
	"AzureManagedMachinePool":  {"": {AgentPool}},
}

// Declare adds the fields of a kind's tables to the schema of its spec.
func Declare(kind string, spec *schema) {
	for place, tables := range places[kind] {
		for _, t := range tables {
			for _, f := range t.fields {
				declare(spec, strings.Split(place+f.path, "."), f.schema)
			}
		}
	}
}

func declare(parent *schema, path []string, leaf schema) {
	if parent.Items != nil {
		parent = parent.Items.Schema
	}
	child, exists := parent.Properties[path[0]]
	if len(path) == 1 {
		child = *leaf.DeepCopy()
	} else {
		if !exists {
			child = object(map[string]schema{})
		}
		declare(&child, path[1:], leaf)
	}
	parent.Properties[path[0]] = child
}
