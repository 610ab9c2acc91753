package fakearm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/catalog"
)

// Options configure a [Server]. The zero value is Azure as it usually behaves,
// throttling included.
type Options struct {
	// Seed decides generated IDs, durations, and which requests a share hits.
	Seed uint64
	// Now is the clock. Nil means time.Now, which is virtual in a synctest bubble.
	Now func() time.Time
	// Speed makes Azure's time pass so many times faster than Now, and shrinks
	// Retry-After to match. Zero means 1.
	Speed float64
	// OnEvent is told of each event, in order, while the server is locked. It
	// must not call the server.
	OnEvent func(Event)
	// TokenKey signs access tokens. Nil means a key that follows from Seed.
	TokenKey []byte
	// Secrets holds, by client ID, the only secret that the client can log in
	// with. For any other client, any secret will do.
	Secrets map[string]string

	// NoThrottle stops token buckets from refusing requests.
	NoThrottle bool
	// Limits replaces token buckets, by their names in [DefaultLimits].
	Limits map[string]Limit
	// Durations replaces the usual lengths of operations, by their names in
	// [DefaultDurations]. Each operation takes within a fifth of its usual length.
	Durations map[string]time.Duration

	// CoreQuota is the most vCPUs a subscription may use in a region. Zero
	// means no quota.
	CoreQuota int
	// ZoneCapacity is the most machines that a zone can run, keyed like
	// "eastus/1", or "eastus" for machines without a zone. Further machines
	// fail to allocate. A zone that is not named has no limit.
	ZoneCapacity map[string]int
	// RestrictedSizes are machine sizes that answer SkuNotAvailable: everywhere, or
	// only in a region or a zone, as in "Standard_D2s_v3@eastus/1".
	RestrictedSizes []string
	// PageSize is the most items in one page of a list. Zero means 1,000.
	PageSize int

	// Types are resource types of your own.
	Types []ResourceType
	// InvalidDomains adds ".invalid" to each of Azure's domains that a resource names, such as that
	// of an AKS cluster's API server, so that no client with a real network follows one to Azure.
	InvalidDomains bool
}

// Validate reports a limit, duration, zone or size that the fake does not know, and a malformed type.
func (o Options) Validate() error {
	places := slices.Sorted(maps.Keys(o.ZoneCapacity))
	for _, entry := range o.RestrictedSizes {
		size, place, local := strings.Cut(entry, "@")
		if _, known := catalog.LookupSize(size); !known {
			return fmt.Errorf("fakearm: %q is not the name of a size, such as Standard_D2s_v3", size)
		}
		if local {
			places = append(places, place)
		}
	}
	for _, place := range places {
		region, zone, zonal := strings.Cut(place, "/")
		if !slices.Contains(catalog.Regions(), region) || zonal && !slices.Contains(catalog.Zones(region), zone) {
			return fmt.Errorf("fakearm: unknown zone %q; want a region and one of its zones, such as eastus/1, or a region alone", place)
		}
	}
	if err := checkTypes(o.Types); err != nil {
		return err
	}
	if err := checkNames("limit", o.Limits, DefaultLimits); err != nil {
		return err
	}
	return checkNames("duration", o.Durations, DefaultDurations)
}

func checkNames[T any](what string, given map[string]T, defaults func() map[string]T) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := defaults()[name]; !known {
			return fmt.Errorf("fakearm: unknown %s %q; want one of %v", what, name, slices.Sorted(maps.Keys(defaults())))
		}
	}
	return nil
}

// Limit is the size of a token bucket, which starts full and gains Refill
// tokens at the end of every period.
type Limit struct {
	// Capacity is the most tokens that the bucket holds. A request takes one.
	Capacity int
	// Refill is the number of tokens that each period adds.
	Refill int
	// Period is the time between refills.
	Period time.Duration
}
