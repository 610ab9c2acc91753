package compute

import (
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

var locationFilter = regexp.MustCompile(`(?i)^\s*location\s+eq\s+'([^']*)'\s*$`)

func (p *provider) listSKUs(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	regions := catalog.Regions()
	if filter := q.Query.Get("$filter"); filter != "" {
		match := locationFilter.FindStringSubmatch(filter)
		if match == nil {
			return nil, invalid("$filter", "The filter '%s' is not supported.", filter)
		}
		region, known := catalog.Region(match[1])
		if regions = []string{region}; !known {
			regions = nil
		}
	}
	var skus []doc.Object
	sizes := catalog.Sizes()
	for _, region := range regions {
		for _, size := range sizes {
			skus = append(skus, p.machineSKU(region, size))
		}
		for _, name := range []string{"Aligned", "Classic"} {
			skus = append(skus, sku(region, "availabilitySets", name, nil, "MaximumPlatformFaultDomainCount", "3"))
		}
		for _, name := range []string{"Standard_LRS", "StandardSSD_LRS", "Premium_LRS"} {
			skus = append(skus, sku(region, "disks", name, catalog.Zones(region), "MaxSizeGiB", "32767"))
		}
	}
	return cloud.Values(skus), nil
}

// sku takes capabilities as pairs of a name and a value.
func sku(region, resourceType, name string, zones []string, capabilities ...string) doc.Object {
	var pairs []any
	for i := 0; i < len(capabilities); i += 2 {
		pairs = append(pairs, doc.Object{"name": capabilities[i], "value": capabilities[i+1]})
	}
	return doc.Object{
		"resourceType": resourceType, "name": name, "locations": []any{region}, "capabilities": pairs, "restrictions": []any{},
		"locationInfo": []any{doc.Object{"location": region, "zones": doc.Array(zones), "zoneDetails": []any{}}},
	}
}

func (p *provider) machineSKU(region string, size catalog.Size) doc.Object {
	flag := map[bool]string{true: "True", false: "False"}
	architecture := map[bool]string{true: "Arm64", false: "x64"}[size.Arm]
	result := sku(region, "virtualMachines", size.Name, catalog.Zones(region),
		"vCPUs", strconv.Itoa(size.Cores), "MemoryGB", strconv.FormatFloat(size.MemoryGB, 'f', -1, 64), "GPUs", strconv.Itoa(size.GPUs),
		"PremiumIO", flag[size.Premium], "EphemeralOSDiskSupported", flag[size.Premium], "EncryptionAtHostSupported", flag[size.Premium],
		"AcceleratedNetworkingEnabled", flag[size.Cores > 1 && size.Name[len("Standard_")] != 'B'], "LowPriorityCapable", "True",
		"HyperVGenerations", "V1,V2", "CpuArchitectureType", architecture, "MaxDataDiskCount", strconv.Itoa(min(2*size.Cores, 32)))
	result["tier"], result["size"], result["family"] = "Standard", size.Name[len("Standard_"):], size.Family
	restriction := doc.Object{
		"type": "Location", "values": []any{region}, "reasonCode": "NotAvailableForSubscription",
		"restrictionInfo": doc.Object{"locations": []any{region}},
	}
	barred := slices.DeleteFunc(catalog.Zones(region), func(zone string) bool { return !p.restricted(size.Name, region, zone) })
	if p.restricted(size.Name, region, "") {
		result["restrictions"] = []any{restriction}
	} else if len(barred) > 0 {
		restriction["type"] = "Zone"
		restriction.Set("restrictionInfo.zones", doc.Array(barred))
		result["restrictions"] = []any{restriction}
	}
	return result
}

func listSizes(*cloud.Request) (*cloud.Response, *cloud.Error) {
	var sizes []doc.Object
	for _, size := range catalog.Sizes() {
		sizes = append(sizes, doc.Object{
			"name": size.Name, "numberOfCores": size.Cores, "memoryInMB": int(size.MemoryGB * 1024), "osDiskSizeInMB": 1047552,
			"resourceDiskSizeInMB": 8192 * size.Cores, "maxDataDiskCount": min(2*size.Cores, 32),
		})
	}
	return cloud.Values(sizes), nil
}

func (p *provider) listUsages(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	region, _ := catalog.Region(q.Path.Name)
	limit := p.CoreQuota
	if limit <= 0 {
		limit = math.MaxInt32
	}
	return cloud.Values([]doc.Object{{
		"name": doc.Object{"value": "cores", "localizedValue": "Total Regional vCPUs"}, "unit": "Count",
		"currentValue": p.cores[quotaKey(q.Path.Subscription, region)], "limit": limit,
	}}), nil
}

func listSetSKUs(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	limit := maxCapacity
	if q.Resource.Doc.Bool("properties.singlePlacementGroup") {
		limit /= 10
	}
	var skus []doc.Object
	for _, size := range catalog.Sizes() {
		skus = append(skus, doc.Object{
			"resourceType": q.Resource.FullType(), "sku": doc.Object{"name": size.Name, "tier": "Standard"},
			"capacity": doc.Object{"minimum": 0, "maximum": limit, "defaultCapacity": 1, "scaleType": "Automatic"},
		})
	}
	return cloud.Values(skus), nil
}
