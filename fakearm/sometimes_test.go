package fakearm_test

import (
	"slices"
	"testing"
	"time"

	"github.com/azsim/azsim/fakearm"
)

func TestShortAndEmptyPagesStillReachTheEnd(t *testing.T) {
	for effect, want := range map[fakearm.Effect][]string{
		fakearm.ShortPage: {`["0","1"]`, `["2"]`, `["3"]`, `["4"]`},
		fakearm.EmptyPage: {`[]`, `["0","1","2","3"]`, `[]`, `["4"]`},
	} {
		a := newNetwork(t, fakearm.Options{PageSize: 4})
		a.create(pool, scaleSetBody(5, "", ""))
		fault := a.inject(fakearm.Rule{Effect: effect})
		a.get(pool).has("nextLink", "")
		var pages []string
		for next := instancesURL; next != "" && len(pages) < 10; {
			page := a.get(next)
			pages, next = append(pages, page.text("value.#.instanceId")), page.text("nextLink")
		}
		if !slices.Equal(pages, want) {
			t.Errorf("%s: the pages are %v; want %v", effect, pages, want)
		}
		wantHits(t, fault, map[fakearm.Effect]int{fakearm.ShortPage: 3, fakearm.EmptyPage: 2}[effect])
	}
}

func TestInstanceIDsCanBeReused(t *testing.T) {
	a := newPool(t, 2, `"platformFaultDomainCount":1,`, "")
	fault := a.inject(fakearm.Rule{Effect: fakearm.ReuseIDs})
	a.create(pool, capacity(3))
	wantHits(t, fault, 0)
	before := a.get(instancesURL + "/0").text("properties.vmId")
	a.delete(instancesURL + "/0").ends("Succeeded")
	a.create(pool, capacity(4))
	wantHits(t, fault, 1)
	a.get(instancesURL).has("value.#.instanceId", `["1","2","0","3"]`)
	if a.get(instancesURL+"/0").has("properties.osProfile.computerName", "pool000000").text("properties.vmId") == before {
		t.Error("the new instance has the old one's vmId")
	}
	a.create(pool, capacity(2)) // the default policy takes the highest IDs, not the newest
	a.get(instancesURL).has("value.#.instanceId", `["1","0"]`)
}

func TestCapacityCanLagADeletion(t *testing.T) {
	a := newPool(t, 4, "", "")
	fault := a.inject(fakearm.Rule{Effect: fakearm.LagCapacity, Count: 1})
	deletion := a.delete(instancesURL + "/0")
	etag := a.get(pool).has("sku.capacity", "4").text("etag")
	deletion.ends("Succeeded")
	a.get(pool).has("sku.capacity", "3")
	a.send("PUT", pool, capacity(4), "If-Match", etag).refused(412, "PreconditionFailed")
	wantHits(t, fault, 1)

	a.inject(fakearm.Rule{Effect: fakearm.LagCapacity, Delay: 5 * time.Minute})
	a.post(pool+"/delete", `{"instanceIds":["1","2"]}`).is(202)
	a.advance(4 * time.Minute)
	a.instances("3 Succeeded running")
	a.get(pool).has("sku.capacity", "3")
	a.advance(time.Minute)
	a.get(pool).has("sku.capacity", "1")
}

func TestAWriteCanPreemptADeletion(t *testing.T) {
	for body, want := range map[string]string{
		newImage:    "0 Succeeded running, 1 Succeeded running, 2 Succeeded running",
		capacity(2): "0 Succeeded running, 1 Succeeded running", // the wrong one has gone
	} {
		a := newPool(t, 3, "", "")
		fault := a.inject(fakearm.Rule{Effect: fakearm.PreemptDeletion})
		a.patch(pool, "{}").ends("Succeeded")
		deletion := a.post(pool+"/delete", `{"instanceIds":["0"]}`)
		write := a.patch(pool, body)
		deletion.poll().has("status", "Canceled").has("error.code", "OperationPreempted")
		write.ends("Succeeded")
		a.instances(want)
		a.checkAtRest()
		wantHits(t, fault, 1)
	}
}
