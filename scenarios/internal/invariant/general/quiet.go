package general

import (
	"fmt"
	"maps"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/leaves"
)

// settledIsQuiet: once nothing is pending and nothing has changed for a while,
// no write recurs without a cause. A single write is no offence however late it
// comes, because a controller may first notice a cause at any later resync.
func settledIsQuiet(r *run) harness.Invariant {
	const lull = 2 * time.Minute
	var (
		resync          = 10 * time.Minute
		causes          int
		lastChange      time.Duration
		looked, settled bool
		broke           = map[request]bool{} // the writes that have ended a lull since the last cause
	)
	return harness.Invariant{Name: "settled-is-quiet", Step: func(e trace.Event) error {
		if IsStart(e) && r.Resync != nil {
			resync = max(resync, r.Resync())
		}
		if !looked && e.At-lastChange > lull {
			looked, settled = true, r.Model.Settled()
		}
		switch write := ChangesAzure(e) || e.Kind == trace.KindKube && e.IsWrite(); {
		case causes != r.causes:
			causes = r.causes
			clear(broke)
		case write && settled && !isHeartbeat(e) && (r.Periodic == nil || !r.Periodic(e)):
			key := request{process: e.Actor, method: e.Verb, path: e.Object}
			if broke[key] && e.At-r.lastCause > resync+lull {
				return fmt.Errorf("%s sent %s %s again, though nothing was pending and nothing had changed for %v",
					e.Actor, e.Verb, targetOf(e), (e.At - lastChange).Round(time.Second))
			}
			broke[key] = true
		case write || e.Kind == trace.KindAzure:
		default:
			return nil
		}
		lastChange, looked, settled = e.At, false, false
		return nil
	}}
}

// isHeartbeat reports whether a write changed nothing in Kubernetes but a time of
// last contact, such as status.lastSyncTime. A condition's lastTransitionTime is none.
func isHeartbeat(e trace.Event) bool {
	if e.Kind != trace.KindKube || e.Kube.Subresource != "status" {
		return false
	}
	apartFromTimes := func(stored []byte) map[string]string {
		status := leaves.Of(gjson.GetBytes(stored, "status"))
		maps.DeleteFunc(status, func(path, value string) bool {
			_, err := time.Parse(time.RFC3339, gjson.Parse(value).Str)
			return err == nil && leaves.Name(path) != "lastTransitionTime"
		})
		return status
	}
	change := e.Kube.Changes[0]
	return maps.Equal(apartFromTimes(change.Before), apartFromTimes(change.After))
}

func targetOf(e trace.Event) string {
	if e.ARM != nil {
		return e.Target().String()
	}
	return e.Object
}
