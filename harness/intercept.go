package harness

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/harness/internal/gateway"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/armselect"
	"github.com/azsim/azsim/internal/faultspec"
	"github.com/azsim/azsim/internal/glob"
)

// Intercept decides what happens to a request under the faults that the harness applies.
// The fake applies the others.
func (fs *faults) Intercept(request trace.Event) (verdict gateway.Verdict) {
	for _, in := range fs.all() {
		if !in.fault.selects(request) || !fs.hit(in, request) {
			continue
		}
		switch f := in.fault; f.Kind {
		case FaultKubeError:
			verdict.Refuse = cmp.Or(f.Status, http.StatusInternalServerError)
		case FaultKubeLostReply:
			verdict.LoseReply = true
		case FaultCrashBefore:
			fs.crash(request.Actor, f)
			return verdict
		case FaultCrashAfter:
			verdict.Served = func() { fs.crash(request.Actor, f) }
		case FaultKubeHold, FaultHoldRequest:
			verdict.Hold = in.life.Done()
		}
	}
	return verdict
}

// Lag applies faults to a watch event.
func (fs *faults) Lag(event trace.Event) (lag time.Duration) {
	for _, in := range fs.all() {
		f := in.fault
		if f.Kind == FaultWatchLag && f.selectsKube(event.Actor, event.Kube.Resource, event.Kube.Name) && fs.hit(in, event) {
			lag = max(lag, f.Delay)
		}
	}
	return lag
}

// strike applies a fault that waits for its time rather than for a request.
func (fs *faults) strike(in *Injected) {
	w, f := fs.world, in.fault
	if f.Kind == FaultCrash {
		for _, name := range w.Processes() {
			if glob.Selects(f.Target, name) && w.Running(name) && fs.hit(in, trace.Event{Actor: name}) {
				fs.crash(name, f)
			}
		}
		return
	}
	f.Target, _, _ = strings.Cut(f.Target, "/") // a watch is of a whole resource
	for _, c := range w.openClusters() {
		if c.inner.BreakWatches(func(caller, resource string) bool { return f.selectsKube(caller, resource, "") }) > 0 {
			fs.hit(in, trace.Event{Cluster: c.name, Object: f.Target})
		}
	}
}

func (fs *faults) crash(name string, f Fault) {
	if _, p, _ := fs.world.findProcess(name); p != nil && p.end(trace.VerbCrash, "") {
		p.restartAfter(cmp.Or(f.Delay, restartDelay))
	}
}

// hit counts a match, reports whether the fault fires on it, and records that.
func (fs *faults) hit(in *Injected, on trace.Event) bool {
	s, f := fs.world.scheduler, in.fault
	age := s.Elapsed() - in.since
	if in.life.Err() != nil || age < f.After || f.For > 0 && age >= f.After+f.For {
		return false
	}
	if in.kind.Site == faultspec.Process && !fs.world.Running(on.Actor) { // such as the user, who cannot crash
		return false
	}
	in.mu.Lock()
	fires := in.counter.Next(in.hits, on.Actor, on.Cluster, on.Verb, on.Object)
	if fires {
		in.hits++
	}
	in.mu.Unlock()
	if fires {
		s.Record(trace.Event{
			Kind: trace.KindFault, Actor: on.Actor, Cluster: on.Cluster, Verb: string(f.Kind), Object: on.Object,
			Detail: f.String(), Reconcile: on.Reconcile,
		})
	}
	return fires
}

// selects reports whether f is for the harness to apply to this request.
func (f Fault) selects(request trace.Event) bool {
	switch f.Kind {
	case FaultCrashBefore, FaultCrashAfter:
		return request.IsWriteRequest() && glob.Selects(f.Target, request.Actor)
	case FaultKubeError, FaultKubeLostReply, FaultKubeHold:
		return request.Kind == trace.KindKube && glob.Selects(f.Method, request.Verb) &&
			f.selectsKube(request.Actor, request.Kube.Resource, request.Kube.Name)
	case FaultHoldRequest:
		return request.Kind == trace.KindARM && f.selectsAzure(request)
	default:
		return false
	}
}

func (f Fault) selectsKube(caller, resource, name string) bool {
	spared := caller == userName || caller == gateway.CollectorName || caller == gateway.DisruptionName
	if spared && f.Caller != caller {
		return false
	}
	wantResource, wantName, _ := strings.Cut(f.Target, "/")
	return glob.Selects(f.Caller, caller) && glob.Selects(wantResource, resource) && glob.Selects(wantName, name)
}

func (f Fault) selectsAzure(request trace.Event) bool {
	to := request.Target()
	return f.azureSelector().Strikes(armselect.Call{
		Method: request.Verb, Caller: request.Actor, Group: to.Group, Type: to.Type, Name: to.Name, Action: to.Action,
	})
}
