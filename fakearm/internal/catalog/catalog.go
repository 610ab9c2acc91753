// Package catalog holds what every subscription is offered: regions, their
// zones and machine sizes.
package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	zonal = strings.Fields(`australiaeast austriaeast belgiumcentral brazilsouth canadacentral centralindia
		centralus chilecentral eastasia eastus eastus2 eastus2euap francecentral germanywestcentral
		indonesiacentral israelcentral italynorth japaneast japanwest koreacentral malaysiawest mexicocentral
		newzealandnorth northeurope norwayeast polandcentral qatarcentral southafricanorth southcentralus
		southeastasia spaincentral swedencentral switzerlandnorth uaenorth uksouth westeurope westus2 westus3
		chinanorth3 usgovvirginia centraluseuap`)
	plain = strings.Fields(`australiacentral australiacentral2 australiasoutheast brazilsoutheast canadaeast
		francesouth germanynorth jioindiacentral jioindiawest koreasouth northcentralus norwaywest
		southafricawest southindia swedensouth switzerlandwest uaecentral ukwest westcentralus westindia westus
		chinaeast chinaeast2 chinaeast3 chinanorth chinanorth2 usgovarizona usgovtexas`)
	regions = slices.Sorted(slices.Values(slices.Concat(zonal, plain)))
)

// Regions returns the names of all regions, sorted.
func Regions() []string { return regions }

// Region turns "East US" into "eastus", and reports whether there is such a region.
func Region(location string) (string, bool) {
	name := strings.ToLower(strings.ReplaceAll(location, " ", ""))
	_, found := slices.BinarySearch(regions, name)
	return name, found
}

// Zones returns a region's availability zones, if it has any.
func Zones(region string) []string {
	if slices.Contains(zonal, region) {
		return []string{"1", "2", "3"}
	}
	return nil
}

// Size is a machine size.
type Size struct {
	Name, Family string
	Cores        int
	MemoryGB     float64
	// Premium sizes take premium disks; Arm sizes have Arm processors.
	Premium, Arm bool
	GPUs         int
}

var (
	sizeName = regexp.MustCompile(`(?i)^(?:Standard|Basic)_([A-Z]+)(\d{1,3})(?:-\d+)?([a-z]*)(?:_(?:[a-z]+\d+|[a-z]+))*?(_v\d+)?(?:_Promo)?$`)
	// The D and DS sizes before v3 are numbered by rank, not by cores.
	rankedCores   = map[int]int{1: 1, 2: 2, 3: 4, 4: 8, 5: 16, 11: 2, 12: 4, 13: 8, 14: 16, 15: 20}
	memoryPerCore = map[byte]float64{'A': 2, 'B': 4, 'D': 4, 'E': 8, 'F': 2, 'L': 8, 'M': 28, 'N': 7}
)

// LookupSize works a size out from its name, by Azure's documented naming
// convention, so that sizes newer than this package work too. Memory is the
// family's usual amount per core.
func LookupSize(name string) (Size, bool) {
	match := sizeName.FindStringSubmatch(name)
	if match == nil {
		return Size{}, false
	}
	family, features, version := strings.ToUpper(match[1]), strings.ToLower(match[3]), strings.ToLower(match[4])
	cores, _ := strconv.Atoi(match[2]) // the pattern allows only digits
	memory := max(memoryPerCore[family[0]], 2)
	switch {
	case (family == "D" || family == "DS") && features == "" && (version == "" || version == "_v2"):
		cores, memory = rankedCores[cores], 3.5
	case family == "B" && version == "" && features == "s":
		memory = float64(min(cores, 2))
	}
	size := Size{
		Name: name, Cores: max(cores, 1), MemoryGB: memory * float64(max(cores, 1)),
		Family:  "standard" + family + strings.ToUpper(features) + strings.TrimPrefix(version, "_") + "Family",
		Premium: strings.Contains(features, "s") || strings.HasSuffix(family, "S"), Arm: strings.Contains(features, "p"),
	}
	if family[0] == 'N' {
		size.GPUs = max(1, cores/6)
	}
	return size, true
}

// Sizes returns the sizes that the SKU list names.
func Sizes() []Size {
	names := strings.Fields(`A1_v2 A2_v2 B1s B1ms B2s B2ms B4ms B8ms D1_v2 D2_v2 D3_v2 DS1_v2 DS2_v2 DS3_v2 DS4_v2
		NC6s_v3 NC12s_v3 NV6 NC4as_T4_v3`)
	for series := range strings.FieldsSeq(`D%d_v3 D%ds_v3 D%ds_v4 D%ds_v5 D%dds_v5 D%das_v5 D%dps_v5 E%ds_v3 E%ds_v5 F%ds_v2`) {
		for _, cores := range []int{2, 4, 8, 16} {
			names = append(names, fmt.Sprintf(series, cores))
		}
	}
	sizes := make([]Size, len(names))
	for i, name := range names {
		sizes[i], _ = LookupSize("Standard_" + name)
	}
	return sizes
}
