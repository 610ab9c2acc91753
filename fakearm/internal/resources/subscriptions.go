package resources

import (
	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Subscription describes a subscription. Any ID names a subscription that exists and is
// enabled.
func Subscription(id string) doc.Object {
	return doc.Object{
		"id": "/subscriptions/" + id, "subscriptionId": id, "tenantId": cloud.Tenant, "displayName": "azsim", "state": "Enabled",
		"authorizationSource": "RoleBased", "managedByTenants": []any{},
		"subscriptionPolicies": doc.Object{
			"locationPlacementId": "Public_2014-09-01", "quotaId": "PayAsYouGo_2014-09-01", "spendingLimit": "Off",
		},
	}
}

func subscriptionKind() *cloud.Kind {
	return &cloud.Kind{
		Type: "Microsoft.Resources/subscriptions",
		Get: func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			return cloud.OK(Subscription(q.Path.Subscription)), nil
		},
		Put: cloud.Unsupported, Delete: cloud.Unsupported,
		Actions: map[string]cloud.Handler{"get resources": listResources, "get locations": listLocations, "get providers": listProviders},
	}
}

func listLocations(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	var locations []doc.Object
	for _, region := range catalog.Regions() {
		location := doc.Object{
			"id": q.Path.ID + "/locations/" + region, "name": region, "displayName": region, "type": "Region",
			"metadata": doc.Object{"regionType": "Physical"},
		}
		for _, zone := range catalog.Zones(region) {
			mapping := doc.Object{"logicalZone": zone, "physicalZone": region + "-az" + zone}
			location["availabilityZoneMappings"] = append(location.List("availabilityZoneMappings"), mapping)
		}
		locations = append(locations, location)
	}
	return cloud.Values(locations), nil
}
