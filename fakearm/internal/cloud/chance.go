package cloud

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"time"
)

// Draw returns a generator that depends only on the seed and the words. There
// is no running stream, so one more request leaves all other draws alone.
func Draw(seed uint64, words ...string) *rand.Rand {
	hash := uint64(14695981039346656037) // FNV-1a
	for _, word := range words {
		for i := range len(word) {
			hash = (hash ^ uint64(word[i])) * 1099511628211
		}
		hash = (hash ^ 0xff) * 1099511628211
	}
	return rand.New(rand.NewPCG(seed^hash*0x9e3779b97f4a7c15, hash))
}

// Draw is the package's Draw with the cloud's seed.
func (c *Cloud) Draw(words ...string) *rand.Rand { return Draw(c.config.Seed, words...) }

// GUID returns an identifier that depends only on the seed and the words.
func (c *Cloud) GUID(words ...string) string {
	random := c.Draw(words...)
	high, low := random.Uint64(), random.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", high>>32, high>>16&0xffff, high&0xfff, 0x8000|low>>50, low&(1<<48-1))
}

// GUID returns an identifier that is constant for the resource's life, and
// differs from that of an earlier resource with its name.
func (r *Resource) GUID(purpose string) string {
	return r.cloud.GUID(r.Key, purpose, strconv.FormatInt(r.Created.UnixNano(), 36))
}

// Duration returns a length within a fifth of the named usual one.
func (r *Resource) Duration(name string) time.Duration {
	usual, ok := r.cloud.config.Durations[name]
	if !ok {
		if usual, ok = defaultDurations[name]; !ok {
			panic("cloud: no duration is named " + name)
		}
	}
	return r.Vary(name, usual)
}

// Vary returns a length within a fifth of a usual one. The name sets the draw apart from others.
func (r *Resource) Vary(name string, usual time.Duration) time.Duration {
	r.draws++
	scale := 0.8 + 0.4*r.cloud.Draw(r.Key, name, strconv.Itoa(r.draws)).Float64()
	return time.Duration(float64(min(max(usual, 0), 100*365*24*time.Hour)) * scale).Round(time.Millisecond)
}

// DefaultDurations returns the usual lengths of operations.
func DefaultDurations() map[string]time.Duration { return maps.Clone(defaultDurations) }

// Most are medians of recordings. Those of spot.notice (documented),
// principal.replicate, extension.* and instance.delete are not.
var defaultDurations = map[string]time.Duration{
	"group.delete":        45 * time.Second,
	"principal.replicate": 10 * time.Second,

	"network.write":        2 * time.Second,
	"network.delete":       5 * time.Second,
	"virtualNetwork.write": 4 * time.Second,
	"natGateway.write":     8 * time.Second,
	"bastionHost.write":    5 * time.Minute,
	"privateDNS.write":     30 * time.Second,

	"disk.write":  time.Second,
	"disk.delete": time.Second,

	"vm.create":       78 * time.Second,
	"vm.delete":       22 * time.Second,
	"instance.create": 85 * time.Second,
	"instance.delete": 30 * time.Second,
	"scaleSet.write":  time.Second,
	"scaleSet.delete": 5 * time.Second,

	"machine.update":      8 * time.Second,
	"machine.start":       13 * time.Second,
	"machine.powerOff":    8 * time.Second,
	"machine.restart":     27 * time.Second,
	"machine.deallocate":  25 * time.Second,
	"machine.redeploy":    60 * time.Second,
	"machine.reimage":     73 * time.Second,
	"machine.upgrade":     19 * time.Second,
	"machine.forceDelete": 8 * time.Second,
	"extension.write":     30 * time.Second,
	"extension.delete":    15 * time.Second,
	"spot.notice":         30 * time.Second,

	// AKS operations also wait for their scale sets.
	"managedCluster.create": 200 * time.Second,
	"managedCluster.update": 119 * time.Second,
	"managedCluster.delete": 160 * time.Second,
	"agentPool.create":      120 * time.Second,
	"agentPool.update":      9 * time.Second,
	"agentPool.delete":      30 * time.Second,
}
