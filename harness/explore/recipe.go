package explore

import (
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/azsim/azsim/harness"
)

// A recipe says how to draw a fault of one kind. Every fault is bounded in count
// or in time, so that a run can still make progress.
type recipe struct {
	kind  harness.FaultKind
	class class
	draw  func(d faultBuilder)
	// weight is how likely the kind is to join a plan. Kinds that few runs offer a
	// site for weigh more, and so do those with the most ways to go wrong.
	weight int
}

var recipes = []recipe{
	{harness.FaultThrottle, azureRequests, func(d faultBuilder) {
		d.burstOrOutage()
		d.RetryAfter = d.seconds(5, 20, 60, 120)
	}, 3},
	{harness.FaultError, azureRequests, func(d faultBuilder) {
		d.burstOrOutage()
		d.Status = oneOf(d, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
	}, 3},
	{harness.FaultLostReply, azureWrites, faultBuilder.burst, 2},
	{harness.FaultLatency, azureRequests, func(d faultBuilder) {
		d.burstOrOutage()
		d.Delay = d.seconds(1, 3, 10, 45)
	}, 1},
	{harness.FaultHoldRequest, azureRequests, faultBuilder.hold, 1},
	{harness.FaultHold, azureOperations, faultBuilder.hold, 1},
	{harness.FaultSlow, azureOperations, func(d faultBuilder) {
		d.burst()
		d.Delay = d.seconds(20, 60, 180, 300)
	}, 2},
	{harness.FaultStuck, azureOperations, func(d faultBuilder) { d.Nth = d.occurrence() + 1 }, 1},
	{harness.FaultFail, azureOperations, func(d faultBuilder) {
		d.burst()
		d.Instances = oneOf(d, 0, 0, 1)
	}, 4},
	{harness.FaultPreempt, azureOperations, faultBuilder.burst, 2},
	// These count only the requests that they alter, which the survey cannot tell.
	{harness.FaultReuseIDs, laterSetWrites, func(d faultBuilder) { d.Count = oneOf(d, 1, 10) }, 4},
	{harness.FaultCapacityLag, instanceDeletions, func(d faultBuilder) { d.Count = oneOf(d, 1, 10) }, 4},
	{harness.FaultPreemptDeletion, laterSetWrites, func(d faultBuilder) { d.Count = oneOf(d, 1, 2) }, 1},
	{harness.FaultShortPage, longLists, func(d faultBuilder) { d.Count = oneOf(d, 10, 100) }, 2},
	{harness.FaultEmptyPage, lists, faultBuilder.burst, 1},
	{harness.FaultStale, changedReads, func(d faultBuilder) {
		d.Nth, d.Count, d.Delay = d.occurrence()+1, oneOf(d, 1, 3, 8), d.seconds(5, 20, 45)
	}, 2},
	{harness.FaultShuffle, longLists, func(d faultBuilder) { d.Count = oneOf(d, 10, 100) }, 3},
	{harness.FaultTag, azurePuts, func(d faultBuilder) {
		d.once()
		d.Tags = map[string]string{"policy": "audited"}
	}, 2},
	{harness.FaultDelete, ownResources, faultBuilder.once, 3},
	{harness.FaultEvict, spotReads, faultBuilder.once, 12},
	{harness.FaultEdit, ownResources, faultBuilder.once, 2},
	{harness.FaultStop, machineReads, faultBuilder.once, 1},
	{harness.FaultLock, ownResources, faultBuilder.hold, 1},
	{harness.FaultLockReadOnly, ownResources, faultBuilder.hold, 1},

	{harness.FaultKubeError, kubeRequests, func(d faultBuilder) {
		d.burstOrOutage()
		d.Status = oneOf(d, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
	}, 3},
	{harness.FaultKubeLostReply, kubeWrites, faultBuilder.burst, 2},
	{harness.FaultKubeHold, kubeWrites, faultBuilder.hold, 1},
	{harness.FaultWatchLag, watches, func(d faultBuilder) {
		d.window()
		d.Delay = d.seconds(1, 5, 15, 40)
	}, 3},
	{harness.FaultWatchBreak, watches, func(d faultBuilder) { d.After = d.moment() }, 2},

	{harness.FaultCrash, processWrites, func(d faultBuilder) { d.After, d.Delay = d.moment()+time.Second, d.downtime() }, 2},
	{harness.FaultCrashBefore, processWrites, func(d faultBuilder) { d.Nth, d.Delay = d.IntN(len(d.times))+1, d.downtime() }, 2},
	{harness.FaultCrashAfter, processWrites, func(d faultBuilder) { d.Nth, d.Delay = d.IntN(len(d.times))+1, d.downtime() }, 2},
}

// A faultBuilder draws the timing and strength of a fault whose site has been chosen.
type faultBuilder struct {
	*harness.Fault
	*rand.Rand
	times []time.Duration
}

func oneOf[T any](d faultBuilder, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d faultBuilder) seconds(choices ...time.Duration) time.Duration {
	return oneOf(d, choices...) * time.Second
}

func (d faultBuilder) downtime() time.Duration { return d.seconds(1, 10, 60, 180) }

// occurrence picks one of the site's requests. It favours the first, which is
// where a controller decides between creating and updating.
func (d faultBuilder) occurrence() int {
	if d.IntN(4) == 0 {
		return 0
	}
	return d.IntN(len(d.times))
}

// moment is the whole second before one of the site's requests.
func (d faultBuilder) moment() time.Duration { return d.times[d.occurrence()].Truncate(time.Second) }

// burst hits a few requests in a row. A count, unlike a time, still finds its
// mark when another seed or another fault has shifted the run.
func (d faultBuilder) burst() { d.Nth, d.Count = d.occurrence()+1, oneOf(d, 0, 0, 2, 5) }

// once hits one request, and acts at once, a little later, or as the operation of a PUT ends.
func (d faultBuilder) once() {
	d.Nth, d.Delay = d.occurrence()+1, d.seconds(0, 5, 60)
	d.AtEnd = d.Method == http.MethodPut && d.Delay == 0 && d.IntN(2) == 0
}

// hold keeps one request back until a while after it was made without faults.
func (d faultBuilder) hold() {
	i := d.occurrence()
	d.Nth, d.For = i+1, d.times[i].Truncate(time.Second)+d.seconds(45, 120, 300)
}

// window covers one of the site's requests, and half the time widens the fault to
// everything that the caller does.
func (d faultBuilder) window() {
	d.For = d.seconds(20, 60, 180)
	d.After = max(d.moment()-d.For/2, 0)
	if d.IntN(2) == 0 {
		d.Method, d.Target, d.Action = "", "", ""
	}
}

func (d faultBuilder) burstOrOutage() {
	if d.IntN(3) == 0 {
		d.window()
	} else {
		d.burst()
	}
}
