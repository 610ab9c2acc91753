package fakearm_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/azsim/azsim/fakearm"
)

// cost is what it takes to fill an Azure, to read one resource of it, and to empty it.
type cost struct{ time, memory, get float64 }

// measure returns the mean cost of filling a new Azure, so many times. The function returns the address to read.
func measure(b *testing.B, times, size int, fill func(a *azure, size int) string) cost {
	const reads = 10_000 // which fill the request log, so that its growth is in neither case's memory
	a := newAzure(b, fakearm.Options{NoThrottle: true})
	for range reads {
		a.get(group)
	}
	var total cost
	for i := range times {
		a.create(group, eastus)
		a.create(vnet, vnetBody)
		var before int64
		if i == 0 {
			before = heapInUse()
		}
		start := time.Now()
		address := fill(a, size)
		total.time += float64(time.Since(start))
		if i == 0 {
			total.memory = float64(heapInUse() - before)
		}

		start = time.Now()
		for range reads / times {
			a.get(address)
		}
		total.get += float64(time.Since(start))

		start = time.Now()
		a.delete(group).ends("Succeeded")
		total.time += float64(time.Since(start))
	}
	return cost{total.time / float64(times), total.memory, total.get / reads}
}

// compare reports the median ratios of the costs of a size and a tenth of it.
// The small case runs ten times, so that both are timed for about as long, and
// meet the collector and the machine's other work alike.
func compare(b *testing.B, size int, fill func(a *azure, size int) string) {
	var times, memories, gets []float64
	for b.Loop() {
		for range 5 {
			small, large := measure(b, 10, size/10, fill), measure(b, 1, size, fill)
			times, memories, gets = append(times, large.time/small.time),
				append(memories, large.memory/small.memory), append(gets, large.get/small.get)
		}
	}
	for unit, ratios := range map[string][]float64{"time-ratio": times, "memory-ratio": memories, "get-ratio": gets} {
		slices.Sort(ratios)
		b.ReportMetric(ratios[len(ratios)/2], unit)
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkTenTimesTheResources makes 20,000 resources in one group, half of them
// interfaces in one subnet, lists them, and deletes the group.
func BenchmarkTenTimesTheResources(b *testing.B) {
	compare(b, 20_000, func(a *azure, size int) string {
		for i := range size / 2 {
			a.put(fmt.Sprint(networks, "networkInterfaces/n", i), nicBody).is(201)
			a.put(fmt.Sprint(networks, "publicIPAddresses/p", i), eastus).is(201)
		}
		a.rest()
		for next := group + "/resources"; next != ""; {
			next = a.get(next).text("nextLink")
		}
		return networks + "networkInterfaces/n0"
	})
}

// BenchmarkTenTimesTheInstances makes a scale set of 1,000 instances, lists
// them, restarts them, and deletes the group.
func BenchmarkTenTimesTheInstances(b *testing.B) {
	compare(b, 1000, func(a *azure, size int) string {
		a.create(pool, scaleSetBody(size, "", ""))
		a.get(instancesURL + "?$expand=instanceView").is(200)
		a.post(pool+"/restart", "").ends("Succeeded")
		return pool
	})
}
