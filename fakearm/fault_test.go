package fakearm_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/azsim/azsim/fakearm"
)

func wantHits(t *testing.T, fault *fakearm.Fault, want int) {
	t.Helper()
	if got := fault.Hits(); got != want {
		t.Errorf("the fault fired %d times; want %d", got, want)
	}
}

func TestBuckets(t *testing.T) {
	a := newNetwork(t, fakearm.Options{})
	a.create(pool, scaleSetBody(0, "", ""))
	for range 35 {
		a.get(pool).is(200)
	}
	const want = "Microsoft.Compute/GetVMScaleSetSubscriptionMaximum;2364,Microsoft.Compute/GetVMScaleSetResource;0"
	if got := a.get(pool).header.Get("x-ms-ratelimit-remaining-resource"); got != want {
		t.Errorf("remaining is %q; want %q", got, want)
	}
	a.advance(15 * time.Second)
	refusal := a.get(pool).refused(429, "OperationNotAllowed").has("error.details.0.target", "GetVMScaleSetResource")
	if got := refusal.header.Get("Retry-After"); got != "45" {
		t.Errorf("Retry-After is %q; want 45", got)
	}
	if !slices.ContainsFunc(a.Buckets(), func(b fakearm.Bucket) bool { return b.Name == "GetVMScaleSetResource" && b.Remaining == 0 }) {
		t.Errorf("no empty bucket in %v", a.Buckets())
	}
	a.advance(45 * time.Second)
	a.get(pool).is(200)

	a.advance(time.Hour)
	for range 250 {
		a.get(group).is(200)
	}
	a.get(group).refused(429, "SubscriptionRequestsThrottled")
	a.send("GET", group, "", "Authorization", "Bearer "+tokenOf(a.Server, "another")).is(200)
}

func TestLimitsAndDurationsCanBeSet(t *testing.T) {
	a := newAzure(t, fakearm.Options{
		Limits:    map[string]fakearm.Limit{"NetworkWrites": {Capacity: 1, Refill: 1, Period: time.Hour}},
		Durations: map[string]time.Duration{"virtualNetwork.write": 10 * time.Minute},
	})
	a.create(group, eastus)
	creation := a.put(vnet, vnetBody)
	a.advance(7 * time.Minute)
	creation.poll().has("status", "InProgress")
	a.put(networks+"routeTables/t", eastus).refused(429, "RetryableError")

	misspelt := fakearm.Options{Durations: map[string]time.Duration{"vm.creat": time.Second}}
	if err := misspelt.Validate(); !strings.Contains(fmt.Sprint(err), `unknown duration "vm.creat"`) {
		t.Errorf("a misspelt name gave %v", err)
	}
}

func TestWhichRequestsARuleHits(t *testing.T) {
	for want, rule := range map[string]fakearm.Rule{
		"xxxxx": {},
		".x...": {Nth: 2},
		"xx...": {Count: 2},
		"..xx.": {Nth: 3, Count: 2},
		".xxx.": {From: time.Date(2030, 1, 1, 0, 0, 1, 0, time.UTC), Until: time.Date(2030, 1, 1, 0, 0, 4, 0, time.UTC)},
		".....": {Caller: "someone-*"},
	} {
		a := newAzure(t, fakearm.Options{})
		rule.Effect, rule.Status, rule.Type, rule.Name = fakearm.Refuse, 503, "resourcegroups", "G*"
		fault, got := a.inject(rule), ""
		for range 5 {
			a.get(subscription).is(200)
			got += map[int]string{503: "x", 404: "."}[a.get(group).status]
			a.advance(time.Second)
		}
		if got != want {
			t.Errorf("%+v hit %s; want %s", rule, got, want)
		}
		wantHits(t, fault, strings.Count(want, "x"))
	}
	a := newAzure(t, fakearm.Options{NoThrottle: true})
	fault := a.inject(fakearm.Rule{Effect: fakearm.Refuse, Share: 0.25})
	for range 1000 {
		a.get(group)
	}
	if hits := fault.Hits(); hits < 150 || hits > 350 {
		t.Errorf("a share of a quarter hit %d of 1000", hits)
	}
}

func TestALostReplyTakesEffectAndARefusalDoesNot(t *testing.T) {
	a := newAzure(t, fakearm.Options{})
	refuse := a.inject(fakearm.Rule{Effect: fakearm.Refuse, Method: "PUT", Code: "AuthorizationFailed", Count: 1})
	lose := a.inject(fakearm.Rule{Effect: fakearm.LoseReply, Method: "PUT", Count: 1})
	a.put(group, eastus).refused(403, "AuthorizationFailed")
	a.get(group).is(404)
	a.put(group, eastus).is(0)
	a.get(group).is(200)
	wantHits(t, refuse, 1)
	wantHits(t, lose, 1)
	if log := a.Requests(); len(log) != 4 || log[2].Status != 0 || log[0].ErrorCode != "AuthorizationFailed" {
		t.Errorf("the log is %+v", log)
	}
}

func TestOperationFaults(t *testing.T) {
	start := func(t *testing.T, rule fakearm.Rule) (*azure, *fakearm.Fault) {
		a := newPool(t, 1, "", "")
		rule.Count = 1
		fault := a.inject(rule)
		t.Cleanup(func() { wantHits(t, fault, 1) })
		return a, fault
	}
	t.Run("hold", func(t *testing.T) {
		a, fault := start(t, fakearm.Rule{Effect: fakearm.HoldOperation})
		put := a.put(pool, capacity(2))
		a.advance(time.Hour)
		if running := a.Operations(); len(running) != 1 || !running[0].Held {
			t.Errorf("operations are %+v", running)
		}
		fault.Release()
		put.poll().has("status", "InProgress")
		put.ends("Succeeded")
	})
	t.Run("slow", func(t *testing.T) {
		a, _ := start(t, fakearm.Rule{Effect: fakearm.SlowOperation, Delay: time.Hour})
		put := a.put(pool, capacity(2))
		a.advance(time.Hour)
		put.poll().has("status", "InProgress")
		put.ends("Succeeded")
	})
	t.Run("stuck", func(t *testing.T) {
		a, fault := start(t, fakearm.Rule{Effect: fakearm.StickOperation})
		put := a.put(pool, capacity(2))
		fault.Release()
		put.ends("InProgress")
		a.create(pool, capacity(2))
		put.ends("Canceled")
		a.instances("0 Succeeded running, 1 Succeeded running")
	})
	t.Run("fail some", func(t *testing.T) {
		a, _ := start(t, fakearm.Rule{Effect: fakearm.FailOperation, Code: "AllocationFailed", Instances: 2})
		a.put(pool, capacity(4)).ends("Failed").has("error.code", "AllocationFailed")
		a.get(pool+"/instanceView").has("virtualMachine.statusesSummary.#.count", "[2,2]")
	})
	t.Run("preempt", func(t *testing.T) {
		a, _ := start(t, fakearm.Rule{Effect: fakearm.FailOperation, Code: "OperationPreempted"})
		a.post(pool+"/delete", `{"instanceIds":["0"]}`).ends("Canceled")
		a.instances("0 Succeeded running")
		a.get(pool).state("Succeeded").has("sku.capacity", "1")
	})
	t.Run("fail what is usually instant", func(t *testing.T) {
		a, _ := start(t, fakearm.Rule{Effect: fakearm.FailOperation})
		a.put(networks+"loadBalancers/lb", eastus).state("Updating").ends("Failed")
		a.get(networks + "loadBalancers/lb").state("Failed")
	})
}

func TestAnEventNamesTheKindThatWasInjected(t *testing.T) {
	for want, rule := range map[string]fakearm.Rule{
		"throttle refuse":       {Effect: "throttle"},
		"error refuse":          {Effect: fakearm.Refuse, Code: "TooManyRequests"},
		"lost-reply lose-reply": {Effect: "lost-reply"},
		"preempt fail":          {Effect: fakearm.PreemptOperation},
	} {
		a := newNetwork(t, fakearm.Options{})
		a.inject(rule)
		a.put(pool, scaleSetBody(1, "", ""))
		i := slices.IndexFunc(a.events, func(e fakearm.Event) bool { return e.Kind == fakearm.FaultFired })
		if i < 0 || a.events[i].Fault+" "+string(a.events[i].Effect) != want {
			t.Errorf("%s gave %v; want the kind and effect %q", rule.Effect, a.events, want)
		}
	}
}

func TestOnlyAFaultThatNamesTheOutsiderHitsIt(t *testing.T) {
	for caller, want := range map[string]int{"": 201, "*": 201, "outsider": 500, "user": 500} {
		a := newAzure(t, fakearm.Options{})
		a.inject(fakearm.Rule{Effect: fakearm.Refuse, Caller: caller})
		if got := must(askOfGroup(t.Context(), a.Outsider(), "PUT", eastus)); got != want {
			t.Errorf("with caller %q the outsider got %d; want %d", caller, got, want)
		}
	}
}

func TestReadFaults(t *testing.T) {
	a := newPool(t, 3, "", "")
	a.get(pool).has("sku.capacity", "3")
	stale := a.inject(fakearm.Rule{Effect: fakearm.StaleRead, Type: "virtualMachineScaleSets", Delay: time.Minute})
	a.get(pool)
	wantHits(t, stale, 0)
	a.create(pool, capacity(2))
	a.get(pool).has("sku.capacity", "3")
	a.advance(time.Minute)
	a.get(pool).has("sku.capacity", "2")
	wantHits(t, stale, 1)

	shuffle := a.inject(fakearm.Rule{Effect: fakearm.ShuffleList})
	a.get(instancesURL).has("value.#.instanceId", `["1","0"]`)
	wantHits(t, shuffle, 1)
}

func TestChangesBehindTheClientsBack(t *testing.T) {
	a := newPool(t, 3, "", `"priority":"Spot","evictionPolicy":"Delete",`)
	faults := []*fakearm.Fault{
		a.inject(fakearm.Rule{Effect: fakearm.AddTags, Name: "pool", Count: 1, Tags: map[string]string{"owner": "policy"}}),
		a.inject(fakearm.Rule{Effect: fakearm.Evict, Name: "pool", Count: 1, Instances: 2}),
		a.inject(fakearm.Rule{Effect: fakearm.DeleteResource, Name: "pool", Count: 1, Delay: time.Hour}),
	}
	a.get(pool).has("tags", "")
	a.advance(5 * time.Minute)
	a.get(pool).has("tags.owner", "policy").has("sku.capacity", "1")
	a.rest()
	a.get(pool).is(404)
	for _, fault := range faults {
		wantHits(t, fault, 1)
	}
}

func askOfGroup(ctx context.Context, transport http.RoundTripper, method, body string) (int, error) {
	request := must(http.NewRequestWithContext(ctx, method, "https://"+fakearm.Host+group+"?api-version=1", strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer fake_token")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// The server and the injector share the effects on requests.
func TestWaitingRequestsLeaveOthersFree(t *testing.T) {
	type faulty interface {
		As(string) http.RoundTripper
		Inject(fakearm.Rule) (*fakearm.Fault, error)
	}
	for name, front := range map[string]func(*fakearm.Server) faulty{
		"server":   func(s *fakearm.Server) faulty { return s },
		"injector": func(s *fakearm.Server) faulty { return fakearm.NewInjector(s, 1, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, ctx := front(fakearm.New(fakearm.Options{})), t.Context()
				hold := must(f.Inject(fakearm.Rule{Effect: fakearm.HoldRequest, Caller: "held"}))
				must(f.Inject(fakearm.Rule{Effect: fakearm.Latency, Caller: "slow", Delay: time.Minute}))
				must(f.Inject(fakearm.Rule{Effect: fakearm.LoseReply, Caller: "unlucky", Status: 504}))
				done := make(chan int)
				go func() { done <- must(askOfGroup(ctx, f.As("held"), "PUT", eastus)) }()

				start := time.Now()
				if status := must(askOfGroup(ctx, f.As("slow"), "GET", "")); status != 404 || time.Since(start) != time.Minute {
					t.Errorf("the slow read got %d after %v", status, time.Since(start))
				}
				brief, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				if _, err := askOfGroup(brief, f.As("held"), "GET", ""); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("a held request outlived its context: %v", err)
				}
				lost := must(askOfGroup(ctx, f.As("unlucky"), "PUT", eastus))
				hold.Release()
				if got := fmt.Sprint(lost, <-done); got != "504 200" {
					t.Errorf("the writes got %s; want 504, and 200 for a group that exists", got)
				}
				wantHits(t, hold, 2)
			})
		})
	}
}

func TestObserverLeavesNoTrace(t *testing.T) {
	a := newAzure(t, fakearm.Options{})
	fault := a.inject(fakearm.Rule{Effect: fakearm.Refuse})
	got := fmt.Sprint(must(askOfGroup(t.Context(), a.Observer(), "PUT", eastus)),
		must(askOfGroup(t.Context(), a.Outsider(), "PUT", eastus)),
		must(askOfGroup(t.Context(), a.Observer(), "GET", "")), len(a.Requests()), len(a.Buckets()), fault.Hits())
	if got != "403 201 200 0 0 0" {
		t.Errorf("statuses, log, buckets and hits are %s", got)
	}
}
