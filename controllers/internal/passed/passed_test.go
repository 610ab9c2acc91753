package passed

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
)

func sample(of schema) string {
	switch of.Type {
	case "boolean":
		return "true"
	case "array":
		return "[" + sample(*of.Items.Schema) + "]"
	case "object":
		document := "{}"
		for name, member := range of.Properties {
			document, _ = sjson.SetRaw(document, name, sample(member))
		}
		return document
	case "string":
		return `"text"`
	default:
		return "7"
	}
}

// Each row must land in a member that the SDK's model has, or Into would drop it.
func TestEveryFieldReachesItsModel(t *testing.T) {
	for _, test := range []struct {
		table Table
		model json.Unmarshaler
	}{
		{Subnet, &armnetwork.SubnetPropertiesFormat{}},
		{ManagedSubnet, &armnetwork.SubnetPropertiesFormat{}},
		{SecurityRule, &armnetwork.SecurityRulePropertiesFormat{}},
		{ForwardPeering, &armnetwork.VirtualNetworkPeeringPropertiesFormat{}},
		{ReversePeering, &armnetwork.VirtualNetworkPeeringPropertiesFormat{}},
		{MachineInterface, &armnetwork.InterfacePropertiesFormat{}},
		{ScaleSetInterface, &armcompute.VirtualMachineScaleSetNetworkConfigurationProperties{}},
		{DataDisk, &armcompute.DataDisk{}},
		{DataDisk, &armcompute.VirtualMachineScaleSetDataDisk{}},
		{Machine, &armcompute.VirtualMachine{}},
		{ScaleSet, &armcompute.VirtualMachineScaleSetProperties{}},
		{ScaleSetPlan, &armcompute.VirtualMachineScaleSet{}},
		{ScaleSetProfile, &armcompute.VirtualMachineScaleSetVMProfile{}},
		{ManagedCluster, &json.RawMessage{}}, // AKS's models are not a dependency
		{AgentPool, &json.RawMessage{}},
	} {
		for _, f := range test.table.fields {
			source, _ := sjson.SetRaw("{}", f.path, sample(f.schema))
			model := reflect.New(reflect.TypeOf(test.model).Elem()).Interface().(json.Unmarshaler)
			test.table.Into(model, infrav1.Source(source))
			sent, err := json.Marshal(model)
			if err != nil || !gjson.GetBytes(sent, f.property).Exists() {
				t.Errorf("%s became %s, %v; want %s in a %T", source, sent, err, f.property, model)
			}
		}
	}
}

func TestConversions(t *testing.T) {
	for _, test := range []struct {
		table        Table
		source, want string
	}{
		{AgentPool, `{"taints":[{"key":"k","value":"v","effect":"NoSchedule"}],"spotMaxPrice":"0.5"}`,
			`{"nodeTaints":["k=v:NoSchedule"],"spotMaxPrice":0.5}`},
		{ManagedCluster, `{"addonProfiles":[{"name":"a","enabled":true}],"autoscalerProfile":{"scanInterval":"1s"}}`,
			`{"properties":{"addonProfiles":{"a":{"enabled":true}},"autoScalerProfile":{"scan-interval":"1s"}}}`},
		{Machine, `{"image":{"marketplace":{"thirdPartyImage":false}},"diagnostics":{"boot":{"storageAccountType":"Disabled"}}}`,
			`{"properties":{"diagnosticsProfile":{"bootDiagnostics":{"enabled":false}}}}`},
	} {
		if got := test.table.Document(infrav1.Source(test.source)); !jsonpatch.Equal(got, []byte(test.want)) {
			t.Errorf("%s became %s; want %s", test.source, got, test.want)
		}
	}
}
