package invariant

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// stableOrder: no controller rewrites a pool's provider IDs only to reorder them.
func stableOrder() harness.Invariant {
	ids := func(stored []byte) (list []string) {
		for _, id := range gjson.GetBytes(stored, "spec.providerIDList").Array() {
			list = append(list, id.Str)
		}
		return list
	}
	return harness.Invariant{Name: "stable-order", Step: func(e trace.Event) error {
		if e.Kind != trace.KindKube || e.Reconcile == nil || e.Kube.Subresource != "" || !strings.HasSuffix(e.Kube.GVK.Kind, machinePoolKind) {
			return nil
		}
		for _, change := range e.Kube.Changes {
			before, after := ids(change.Before), ids(change.After)
			if !slices.Equal(before, after) && slices.Equal(slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(after))) {
				return fmt.Errorf("%s rewrote the providerIDList of %s/%s with the same IDs in another order", e.Actor, strings.ToLower(e.Kube.GVK.Kind), change.Name)
			}
		}
		return nil
	}}
}

// settledIsQuiet: once nothing is pending and nothing has changed for a while,
// nothing is written without a cause. A cause may take a resync to be noticed.
// Bootstrap tokens are replaced for ever, and what follows at once is excused.
func settledIsQuiet(m *memory, world World, configured func() time.Duration) harness.Invariant {
	const lull = 2 * time.Minute
	var (
		resync                = 10 * time.Minute
		lastCause, lastChange time.Duration
		looked, settled       bool
	)
	return m.invariant("settled-is-quiet", func(e trace.Event) error {
		if isStart(e) && configured != nil {
			resync = max(resync, configured())
		}
		switch write := e.IsWrite(); {
		case m.isCause(e):
			lastCause = e.At
		case write && settled && e.At-lastCause > resync+lull && !renewsToken(e):
			return fmt.Errorf("%s sent %s %s, though nothing was pending and nothing had changed for %v", e.Actor, e.Verb, subject(e), (e.At - lastChange).Round(time.Second))
		case write || e.Kind == trace.KindAzure:
		default:
			if !looked && e.At-lastChange > lull {
				looked, settled = true, len(world.Pending()) == 0
			}
			return nil
		}
		lastChange, looked, settled = e.At, false, false
		return nil
	})
}

// isCause reports whether an event comes from outside the controllers.
func (m *memory) isCause(e trace.Event) bool {
	switch e.Kind {
	case trace.KindNote, trace.KindFault, trace.KindProcess: // scripts note each command
		return true
	case trace.KindAzure:
		return m.processes[e.Actor] == nil
	case trace.KindARM:
		return e.ARM.Status == 0 || e.ARM.Status >= http.StatusTooManyRequests || e.IsWrite() && e.Reconcile == nil
	default:
		return e.IsWrite() && e.Reconcile == nil
	}
}

func renewsToken(e trace.Event) bool {
	return e.Reconcile != nil && e.Reconcile.Controller == "kubeadmconfig"
}

func subject(e trace.Event) string {
	if e.ARM != nil {
		return e.Target().String()
	}
	return e.Object
}
