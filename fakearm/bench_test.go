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

// measure fills a new Azure. The function returns the address to read.
func measure(b *testing.B, size int, fill func(a *azure, size int) string) cost {
	a := newNetwork(b, fakearm.Options{NoThrottle: true})
	for range 10_000 { // a full request log, so that its bound does not flatter the large case
		a.get(group)
	}
	before, start := heapInUse(), time.Now()
	address := fill(a, size)
	took := time.Since(start)
	memory := heapInUse() - before

	const reads = 2000
	start = time.Now()
	for range reads {
		a.get(address)
	}
	get := time.Since(start) / reads

	start = time.Now()
	a.delete(group).ends("Succeeded")
	return cost{float64(took + time.Since(start)), float64(memory), float64(get)}
}

// compare reports the median ratios of the costs of a size and a tenth of it.
func compare(b *testing.B, size int, fill func(a *azure, size int) string) {
	var times, memories, gets []float64
	for b.Loop() {
		for range 5 {
			small, large := measure(b, size/10, fill), measure(b, size, fill)
			times, memories, gets = append(times, large.time/small.time), append(memories, large.memory/small.memory), append(gets, large.get/small.get)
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
