package azure

import (
	"maps"
	"testing"
)

func TestIDs(t *testing.T) {
	const set = "/subscriptions/S/resourceGroups/My-Group/providers/Microsoft.Compute/virtualMachineScaleSets/Pool"
	for _, test := range []struct{ got, want string }{
		{ProviderID(set), "azure:///subscriptions/S/resourceGroups/my-group/providers/Microsoft.Compute/virtualMachineScaleSets/Pool"},
		{GroupOf(set), "My-Group"},
		{GroupOf("/subscriptions/S/providers/Microsoft.Authorization/roleAssignments/r"), ""},
		{typeOf(set + "/virtualMachines/3"), "microsoft.compute/virtualmachinescalesets/virtualmachines"},
		{typeOf(set + "/providers/Microsoft.Resources/tags/default"), "microsoft.resources/tags"},
		{apiVersion(set + "/providers/Microsoft.Resources/tags/default"), apiVersion(GroupID("S", "G"))},
		{apiVersion(NetworkID(GroupID("S", "G"), "privateDnsZones", "z") + "/A/apiserver"), "2024-06-01"},
	} {
		if test.got != test.want {
			t.Errorf("got %q; want %q", test.got, test.want)
		}
	}
}

func TestTags(t *testing.T) {
	got := MissingTags(map[string]string{"TEAM": "blue", "cost": "1", "policy": "x"},
		map[string]string{"team": "blue", "cost": "2", "new": ""})
	if want := map[string]string{"cost": "2", "new": ""}; !maps.Equal(got, want) {
		t.Errorf("missing %v; want %v", got, want)
	}
	tags := OwnedTags("demo", "n", "")
	if !Owned(tags, "demo") || Owned(tags, "demo2") || Owned(nil, "demo") {
		t.Errorf("%v must mark a resource as the cluster demo's alone", tags)
	}
}
