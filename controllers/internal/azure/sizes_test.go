package azure

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
)

func TestRestrictedZonesAreNotUsable(t *testing.T) {
	for restrictions, want := range map[string][]string{
		``: {"1", "2", "3"},
		`{"type":"Zone","restrictionInfo":{"zones":["1","3"]}}`: {"2"},
		`{"type":"Location"}`: nil,
	} {
		var sku armcompute.ResourceSKU
		if err := json.Unmarshal([]byte(`{"locationInfo":[{"zones":["1","2","3"]}],"restrictions":[`+restrictions+`]}`), &sku); err != nil {
			t.Fatal(err)
		}
		if got := usableZones(sku); !slices.Equal(got, want) {
			t.Errorf("with %s the zones are %v; want %v", restrictions, got, want)
		}
	}
}
