package azure

import (
	"path"
	"strings"
)

// SubscriptionID returns the ARM ID of a subscription.
func SubscriptionID(subscription string) string { return "/subscriptions/" + subscription }

// GroupID returns the ARM ID of a resource group.
func GroupID(subscription, group string) string {
	return SubscriptionID(subscription) + "/resourceGroups/" + group
}

// NetworkID returns the ID of a Microsoft.Network resource, given its group's ID.
func NetworkID(groupID, kind, name string) string {
	return groupID + "/providers/Microsoft.Network/" + kind + "/" + name
}

// ComputeID returns the ID of a Microsoft.Compute resource, given its group's ID.
func ComputeID(groupID, kind, name string) string {
	return groupID + "/providers/Microsoft.Compute/" + kind + "/" + name
}

// groupSegment is the place of the group's name in "/subscriptions/S/resourceGroups/G".
const groupSegment = 4

// GroupOf returns the name of the resource group in an ID, or "" if it has none.
func GroupOf(id string) string {
	segments := strings.Split(id, "/")
	if len(segments) <= groupSegment || !strings.EqualFold(segments[groupSegment-1], "resourceGroups") {
		return ""
	}
	return segments[groupSegment]
}

// ProviderID returns the ID by which Kubernetes knows a machine. The cloud
// provider lower-cases the group, whose case ARM does not keep.
func ProviderID(id string) string {
	segments := strings.Split(id, "/")
	if GroupOf(id) != "" {
		segments[groupSegment] = strings.ToLower(segments[groupSegment])
	}
	return "azure://" + strings.Join(segments, "/")
}

// ResourceID returns the ARM ID inside a provider ID.
func ResourceID(providerID string) string { return strings.TrimPrefix(providerID, "azure://") }

// Short returns the last type and name of an ID, for messages.
func Short(id string) string { return path.Base(path.Dir(id)) + "/" + path.Base(id) }

// typeOf returns the lower-cased namespace and types in a path, without the
// names: "microsoft.compute/virtualmachinescalesets/virtualmachines".
func typeOf(id string) string {
	id = strings.ToLower(id)
	at := strings.LastIndex(id, "/providers/")
	if at < 0 {
		return "microsoft.resources"
	}
	segments := strings.Split(id[at+len("/providers/"):], "/")
	kind := segments[0]
	for i := 1; i < len(segments); i += 2 {
		kind += "/" + segments[i]
	}
	return kind
}

// apiVersions goes from the particular to the general. Where an SDK module
// supplies the models, the version is that module's.
var apiVersions = []struct{ typePrefix, version string }{
	{"microsoft.authorization", "2022-04-01"},
	{"microsoft.compute/disks", "2026-03-02"},
	{"microsoft.compute/skus", "2021-07-01"},
	{"microsoft.compute", "2026-04-01"},
	{"microsoft.containerservice", "2025-08-01"},
	{"microsoft.network/privatednszones", "2024-06-01"},
	{"microsoft.network", "2025-03-01"},
}

func apiVersion(id string) string {
	kind := typeOf(id)
	for _, row := range apiVersions {
		if strings.HasPrefix(kind, row.typePrefix) {
			return row.version
		}
	}
	return "2025-04-01" // groups and tags
}
