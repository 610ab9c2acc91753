package controllers

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	clusterBase = "location: eastus, subscriptionID: s, identityRef: {name: i}"
	poolBase    = "location: eastus, template: {vmSize: Standard_D2s_v3, osDisk: {}}"
)

func object(t *testing.T, kind, spec string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	text := "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: " + kind + ", metadata: {name: c}, spec: {" + spec + "}}"
	if err := yaml.Unmarshal([]byte(text), u); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestDefault(t *testing.T) {
	for _, test := range []struct{ kind, spec, path, want string }{
		{"AzureCluster", clusterBase, "networkSpec.subnets.#.name", `["c-controlplane-subnet","c-node-subnet"]`},
		{"AzureCluster", clusterBase, "networkSpec.subnets.1.natGateway.ip.name", "pip-c-node-natgw-1"},
		{"AzureCluster", clusterBase, "networkSpec.nodeOutboundLB", ""},
		{"AzureCluster", clusterBase + ", networkSpec: {apiServerLB: {type: Internal}}",
			"networkSpec.apiServerLB.frontendIPs.0.privateIP", "10.0.0.100"},
		{"AzureCluster", clusterBase + `, networkSpec: {subnets: [{role: node, cidrBlocks: [10.1.0.0/16, "fd00::/64"]}]}`,
			"networkSpec.nodeOutboundLB.name", "c"},
		{"AzureMachine", "vmSize: s, osDisk: {}, dataDisks: [{nameSuffix: a}, {nameSuffix: b, lun: 0}]", "dataDisks.#.lun", "[1,0]"},
		{"AzureMachine", "vmSize: s, osDisk: {diffDiskSettings: {option: Local}}, spotVMOptions: {}",
			"spotVMOptions.evictionPolicy", "Delete"},
		{"AzureMachinePool", poolBase, "strategy.rollingUpdate", `{"deletePolicy":"Oldest","maxSurge":1,"maxUnavailable":0}`},

		// Fields that the provider does not act on are kept, in lists too.
		{"AzureCluster", clusterBase + ", azureEnvironment: AzurePublicCloud", "azureEnvironment", "AzurePublicCloud"},
		{"AzureCluster", clusterBase + ", networkSpec: {subnets: [{role: node, serviceEndpoints: [{service: x}]}]}",
			"networkSpec.subnets.0.serviceEndpoints.0.service", "x"},
		{"AzureMachinePool", "location: l, template: {vmSize: s, osDisk: {}, terminateNotificationTimeout: 7}",
			"template.terminateNotificationTimeout", "7"},
	} {
		u := object(t, test.kind, test.spec)
		for _, pass := range []string{"once", "twice"} {
			err := Default(u)
			data, _ := u.MarshalJSON()
			if got := gjson.GetBytes(data, "spec."+test.path).String(); got != test.want || err != nil {
				t.Errorf("%s {%s} defaulted %s: %s = %s, %v; want %s", test.kind, test.spec, pass, test.path, got, err, test.want)
			}
		}
	}
}

func TestValidate(t *testing.T) {
	for _, test := range []struct{ kind, spec, old, field string }{
		{"AzureCluster", clusterBase, "", ""},
		{"AzureCluster", "location: eastus, subscriptionID: s", "", "spec.identityRef"},
		{"AzureCluster", clusterBase + ", networkSpec: {vnet: {cidrBlocks: [10.0.0.0]}}", "", "spec.networkSpec.vnet.cidrBlocks[0]"},
		{"AzureCluster", clusterBase + ", resourceGroup: other", clusterBase, "spec.resourceGroup spec.networkSpec.vnet.resourceGroup"},
		{"AzureCluster", clusterBase + ", networkSpec: {apiServerLB: {type: Internal}}", clusterBase, "spec.networkSpec.apiServerLB.type"},
		{"AzureCluster", clusterBase + ", networkSpec: {vnet: {name: " + strings.Repeat("n", 65) + "}}", "", "spec.networkSpec.vnet.name"},
		{"AzureManagedMachinePool", "mode: User, sku: s, name: windows, osType: Windows", "", "spec.name"},
		{"AzureMachinePool", poolBase + ", strategy: {rollingUpdate: {maxSurge: 0%}}", "", ""},
		{"AzureMachine", "vmSize: s, osDisk: {}, image: {}", "", "spec.image"},
		{"AzureMachine", "vmSize: s, osDisk: {}, identity: UserAssigned", "", "spec.userAssignedIdentities"},
		{"AzureMachinePool", poolBase + ", strategy: {rollingUpdate: {maxSurge: 0}}", "", "spec.strategy.rollingUpdate.maxUnavailable"},
		{"AzureMachinePool", poolBase + ", strategy: {rollingUpdate: {maxSurge: many}}", "", "spec.strategy.rollingUpdate.maxSurge"},
		{"AzureMachinePool", poolBase + ", orchestrationMode: Flexible", poolBase, "spec.orchestrationMode"},
		{"AzureMachinePool", "location: l, template: {vmSize: s, osDisk: {osType: Windows}}",
			"location: l, template: {vmSize: s, osDisk: {}}", "spec.template.osDisk.osType"},
	} {
		var old *unstructured.Unstructured
		if test.old != "" {
			old = object(t, test.kind, test.old)
		}
		var fields []string
		for _, problem := range Validate(object(t, test.kind, test.spec), old) {
			fields = append(fields, problem.Field)
		}
		if got := strings.Join(fields, " "); got != test.field {
			t.Errorf("%s {%s}: refused %q; want %q", test.kind, test.spec, got, test.field)
		}
	}
}
