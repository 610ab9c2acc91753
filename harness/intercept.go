package harness

import (
	"cmp"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/harness/internal/gateway"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/glob"
)

// Intercept applies the faults that the harness keeps itself to a request.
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
		default:
			in.mu.Lock()
			verdict.Hold = in.released
			in.mu.Unlock()
		}
	}
	return verdict
}

// Lag applies faults to a watch event.
func (fs *faults) Lag(event trace.Event) (lag time.Duration) {
	for _, in := range fs.all() {
		if f := in.fault; f.Kind == FaultWatchLag && f.selectsKube(event.Actor, event.Kube.Resource, event.Kube.Name) && fs.hit(in, event) {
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
	if f.Kind.traits().class == inProcess && !fs.world.Running(on.Actor) { // an actor cannot crash
		return false
	}
	limit := f.Count
	if limit == 0 && (f.Nth > 0 || f.Kind == FaultCrashBefore || f.Kind == FaultCrashAfter) {
		limit = 1
	}
	spared := f.Share > 0 && float64(s.Draw("share "+string(f.Kind)+" "+on.Actor+" "+on.Verb+" "+on.Object)) > f.Share*math.MaxUint64

	in.mu.Lock()
	in.matches++
	fires := in.matches >= f.Nth && (limit == 0 || in.hits < limit) && !spared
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
	if f.Method != "" && !strings.EqualFold(f.Method, request.Verb) {
		return false
	}
	switch f.Kind {
	case FaultCrashBefore, FaultCrashAfter:
		return request.IsWriteRequest() && glob.Selects(f.Target, request.Actor)
	case FaultKubeError, FaultKubeLostReply, FaultKubeHold:
		return request.Kind == trace.KindKube && f.selectsKube(request.Actor, request.Kube.Resource, request.Kube.Name)
	case FaultHoldRequest:
		return request.Kind == trace.KindARM && f.selectsAzure(request)
	default:
		return false
	}
}

func (f Fault) selectsKube(caller, resource, name string) bool {
	if (caller == userName || caller == gateway.CollectorName) && f.Caller != caller {
		return false
	}
	wantResource, wantName, _ := strings.Cut(f.Target, "/")
	return glob.Selects(f.Caller, caller) && glob.Selects(wantResource, resource) && glob.Selects(wantName, name)
}

func (f Fault) selectsAzure(request trace.Event) bool {
	target := request.Target()
	wantType, wantName := f.azureTarget()
	if target.Type == "login" && wantType == "" { // as in the fake's own rules
		return false
	}
	return glob.Selects(f.Caller, request.Actor) && glob.Selects(wantType, target.Type) && glob.Selects(wantName, target.Name) &&
		glob.Selects(f.Action, target.Action) && glob.Selects(f.Group, target.Group)
}
