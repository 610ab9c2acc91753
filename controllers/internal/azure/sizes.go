package azure

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"
)

// Sizes is what a location offers.
type Sizes struct {
	Zones  []string // those in which the subscription may have some size, sorted
	byName map[string]Size
}

// Size describes a size of virtual machine.
type Size struct {
	CPUs, MemoryGB        float64
	Arm64                 bool
	AcceleratedNetworking bool
}

// Find returns a size by name, and whether the location lists it.
func (s *Sizes) Find(name string) (Size, bool) {
	size, ok := s.byName[strings.ToLower(name)]
	return size, ok
}

// Sizes lists the sizes of a location. The list is long and all but constant,
// so it is kept for the life of the process.
func (c *Client) Sizes(ctx context.Context, subscription, location string) (*Sizes, error) {
	key := subscription + "/" + location
	if known, ok := c.sizes.Load(key); ok {
		return known.(*Sizes), nil
	}
	skus, err := List[armcompute.ResourceSKU](ctx, c, SubscriptionID(subscription)+"/providers/Microsoft.Compute/skus",
		url.Values{"$filter": {"location eq '" + location + "'"}})
	if err != nil {
		return nil, err
	}
	sizes := &Sizes{byName: map[string]Size{}}
	for _, sku := range skus {
		if ptr.Deref(sku.ResourceType, "") != "virtualMachines" {
			continue
		}
		sizes.byName[strings.ToLower(ptr.Deref(sku.Name, ""))] = sizeOf(sku)
		sizes.Zones = append(sizes.Zones, usableZones(sku)...)
	}
	slices.Sort(sizes.Zones)
	sizes.Zones = slices.Compact(sizes.Zones)
	c.sizes.Store(key, sizes)
	return sizes, nil
}

// usableZones returns the zones of a size, less those from which the subscription is barred.
func usableZones(sku armcompute.ResourceSKU) []string {
	var zones []string
	for _, info := range sku.LocationInfo {
		for _, zone := range info.Zones {
			zones = append(zones, *zone)
		}
	}
	for _, restriction := range sku.Restrictions {
		if ptr.Deref(restriction.Type, "") == armcompute.ResourceSKURestrictionsTypeLocation {
			return nil
		}
		for _, barred := range ptr.Deref(restriction.RestrictionInfo, armcompute.ResourceSKURestrictionInfo{}).Zones {
			zones = slices.DeleteFunc(zones, func(zone string) bool { return zone == *barred })
		}
	}
	return zones
}

func sizeOf(sku armcompute.ResourceSKU) Size {
	capabilities := map[string]string{}
	for _, capability := range sku.Capabilities {
		capabilities[ptr.Deref(capability.Name, "")] = ptr.Deref(capability.Value, "")
	}
	number := func(name string) float64 {
		value, _ := strconv.ParseFloat(capabilities[name], 64) // an absent capability is zero
		return value
	}
	return Size{
		CPUs: number("vCPUs"), MemoryGB: number("MemoryGB"),
		Arm64:                 capabilities["CpuArchitectureType"] == "Arm64",
		AcceleratedNetworking: capabilities["AcceleratedNetworkingEnabled"] == "True",
	}
}
