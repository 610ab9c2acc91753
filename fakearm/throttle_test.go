package fakearm_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/azsim/azsim/fakearm"
)

const remainingHeader = "x-ms-ratelimit-remaining-resource"

func TestComputePolicies(t *testing.T) {
	const batched, views = " VMScaleSetBatchedVMRequests", " VMScaleSetVMViews"
	perSubscription := regexp.MustCompile(`(\w+)SubscriptionMaximum`)
	a := newEstate(t)
	for _, c := range []struct{ method, url, want string }{
		{"PUT", machine + "/extensions/e", "UpdateVM"},
		{"DELETE", machine + "/extensions/e", "UpdateVM"},
		{"PUT", pool + "/extensions/e", "VMScaleSetActions" + batched},
		{"GET", pool + "/extensions/e", "GetVMScaleSet"},
		{"DELETE", pool + "/extensions/e", "VMScaleSetActions" + batched},
		{"GET", pool + "/skus", "GetVMScaleSet"},
		{"GET", pool + "/osUpgradeHistory", "GetVMScaleSet"},
		{"GET", pool + "/instanceView", "HighCostGetVMScaleSet"},
		{"GET", instancesURL, "HighCostGetVMScaleSet" + views},
		{"GET", instancesURL + "/0/instanceView", "GetVMScaleSetVM" + views},
		{"POST", instancesURL + "/0/simulateEviction", "VMScaleSetVMActions" + batched},
		{"POST", instancesURL + "/0/powerOff", "DeleteVMScaleSetVM" + batched},
	} {
		var got []string
		for _, match := range perSubscription.FindAllStringSubmatch(a.send(c.method, c.url, "{}").header.Get(remainingHeader), -1) {
			got = append(got, match[1])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s %s draws on %v; want %s", c.method, c.url, got, c.want)
		}
	}
}

func TestInstancesAreCharged(t *testing.T) {
	a := newNetwork(t, fakearm.Options{Limits: map[string]fakearm.Limit{
		"VMScaleSetBatchedVMRequestsSubscriptionMaximum": {Capacity: 7, Refill: 7, Period: time.Hour},
	}})
	left := func(r reply, want string) {
		t.Helper()
		if got := r.header.Get(remainingHeader); !strings.HasSuffix(got, want) {
			t.Errorf("the header is %q; want it to end in %q", got, want)
		}
	}
	left(a.put(pool, scaleSetBody(3, "", "")), "RequestsSubscriptionMaximum;4")
	left(a.patch(pool, newImage), ";4")
	left(a.get(instancesURL), "ViewsSubscriptionMaximum;29997")
	left(a.post(instancesURL+"/0/restart", ""), ";3")
	left(a.post(pool+"/restart", ""), ";0")
	a.post(pool+"/restart", "").refused(429, "OperationNotAllowed").
		has("error.details.0.target", "VMScaleSetBatchedVMRequestsSubscriptionMaximum")
}

func TestAKSBuckets(t *testing.T) {
	a := newNetwork(t, fakearm.Options{})
	a.create(aks, clusterBody)
	a.advance(time.Hour)
	for _, c := range []struct {
		method, url string
		size        int
		wait        string
	}{{"PUT", aks + "/agentPools/system", 20, "60"}, {"PUT", aks, 20, "60"}, {"GET", aks, 60, "1"}, {"GET", aks + "/agentPools", 60, "1"}} {
		for range c.size {
			if r := a.send(c.method, c.url, "{}"); r.status == 429 {
				t.Fatalf("%s %s is throttled early: %s", c.method, c.url, r.body)
			}
		}
		if wait := a.send(c.method, c.url, "{}").is(429).has("code", "Throttled").header.Get("Retry-After"); wait != c.wait {
			t.Errorf("%s %s must wait %s seconds; want %s", c.method, c.url, wait, c.wait)
		}
	}
}

func TestNetworkSaysWhyItThrottles(t *testing.T) {
	a := newNetwork(t, fakearm.Options{Limits: map[string]fakearm.Limit{"NetworkReads": {Capacity: 2, Refill: 2}}})
	a.get(vnet).is(200) // the other token went on a poll
	detail := a.get(vnet).refused(429, "RetryableError").has("error.details.0.code", "RetryableErrorDueToTooManyCalls")
	if message := detail.text("error.details.0.message"); !strings.HasSuffix(message, "can be retried in 300 seconds.") {
		t.Errorf("the message is %q", message)
	}
}
