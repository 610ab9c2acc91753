package resources

import (
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// apiVersions gives clients some to choose from, newest first; the fake serves others too.
// The first row whose prefix a type has, in lower case, is that type's.
var apiVersions = []struct{ prefix, versions string }{
	{"microsoft.authorization/locks", "2020-05-01 2016-09-01"},
	{"microsoft.authorization/", "2022-04-01"},
	{"microsoft.compute/disks", "2024-03-02 2023-04-02"},
	{"microsoft.compute/galleries", "2024-03-03 2023-07-03"},
	{"microsoft.compute/", "2024-11-01 2024-03-01 2022-08-01 2020-06-01"},
	{"microsoft.containerservice/", "2025-08-01 2024-09-01"},
	{"microsoft.keyvault/", "2023-07-01"},
	{"microsoft.managedidentity/", "2023-01-31"},
	{"microsoft.network/dnszones", "2018-05-01"},
	{"microsoft.network/privatednszones", "2024-06-01 2020-06-01"},
	{"microsoft.network/", "2025-03-01 2024-05-01 2023-05-01 2022-07-01 2020-11-01"},
	{"microsoft.resources/", "2025-04-01 2022-09-01 2021-04-01"},
	{"microsoft.storage/", "2023-05-01 2023-01-01"},
	{"", "2024-01-01"},
}

// zonalTypes can be placed in an availability zone.
var zonalTypes = strings.Fields(`Microsoft.Compute/disks Microsoft.Compute/virtualMachines Microsoft.Compute/virtualMachineScaleSets
	Microsoft.Network/natGateways Microsoft.Network/publicIPAddresses Microsoft.Network/publicIPPrefixes`)

// Provider describes a resource provider, with those of its types that are modelled. Every one is registered.
func Provider(c *cloud.Cloud, subscription, namespace string) doc.Object {
	types := []any{}
	for _, kind := range c.Kinds() {
		if own, _, _ := strings.Cut(kind.Type, "/"); strings.EqualFold(own, namespace) && !kind.Hidden {
			namespace, types = own, append(types, describeType(kind.Type))
		}
	}
	return doc.Object{
		"id": "/subscriptions/" + subscription + "/providers/" + namespace, "namespace": namespace,
		"registrationState": "Registered", "registrationPolicy": "RegistrationRequired", "resourceTypes": types,
	}
}

func describeType(fullType string) doc.Object {
	_, name, _ := strings.Cut(fullType, "/")
	description := doc.Object{"resourceType": name, "locations": doc.Array(catalog.Regions())}
	for _, row := range apiVersions {
		if strings.HasPrefix(strings.ToLower(fullType), row.prefix) {
			description.Default("apiVersions", doc.Array(strings.Fields(row.versions)))
		}
	}
	if slices.Contains(zonalTypes, fullType) {
		var mappings []any
		for _, region := range catalog.Regions() {
			mappings = append(mappings, doc.Object{"location": region, "zones": doc.Array(catalog.Zones(region))})
		}
		description["zoneMappings"] = mappings
	}
	return description
}

func listProviders(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	var namespaces []string
	for _, kind := range q.Cloud.Kinds() {
		namespace, _, _ := strings.Cut(kind.Type, "/")
		namespaces = append(namespaces, namespace)
	}
	var providers []doc.Object
	for _, namespace := range slices.Compact(namespaces) {
		providers = append(providers, Provider(q.Cloud, q.Path.Subscription, namespace))
	}
	return cloud.Values(providers), nil
}
