package invariant

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/retryafter"
	"github.com/azsim/azsim/scenarios/internal/invariant/general"
)

// pollPath returns where an accepted write, or a poll, says to look next. It is empty for any other reply.
func pollPath(reply trace.Event) string {
	header := reply.ARM.ReplyHeader
	next, err := url.Parse(cmp.Or(header.Get("Azure-AsyncOperation"), header.Get("Location")))
	switch {
	case err != nil || !strings.HasPrefix(reply.Outcome, "2"):
		return ""
	case next.Path == "" && reply.Target().Poll:
		return reply.Object
	default:
		return next.Path
	}
}

// operationsAreFollowed: a reconcile that started or polled an operation which is still
// running leaves its future stored, unless Azure has refused a poll for good. And no
// poll comes sooner than Azure asked.
func operationsAreFollowed(r *records) harness.Invariant {
	running := map[string]string{}                     // what each does, by its ID
	notBefore := map[string]map[string]time.Duration{} // by process, then by path
	return deferred(r.invariant("operations-are-followed", func(e trace.Event) error {
		switch {
		case general.IsStart(e):
			notBefore[e.Actor] = map[string]time.Duration{}
		case e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.OperationStarted:
			running[e.Azure.OperationID] = fmt.Sprint(e.Azure.Method, " of ", fakearm.Target{Type: e.Azure.Type, Name: e.Azure.Name})
		case e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.OperationEnded:
			delete(running, e.Azure.OperationID)
		case e.ARM == nil && e.Kind != trace.KindReconciled || r.subject(e) == nil:
		case e.Kind == trace.KindReply:
			if next := pollPath(e); next != "" {
				notBefore[e.Actor][next] = e.At + retryafter.Of(e.ARM.ReplyHeader, time.Now())
			}
		case e.Kind == trace.KindARM:
			if early := notBefore[e.Actor][e.Object] - e.At; early > 0 && r.fake {
				return fmt.Errorf("%s polled an operation of %s %v sooner than Azure had asked (at %v)",
					e.Actor, r.subjectKey(e), early.Round(time.Millisecond), e.At.Round(time.Second))
			}
		case r.subject(e).stored != nil && r.passes[e.Reconcile].isSaved() && r.subject(e).created < e.Reconcile.Began:
			for _, id := range operationsIn(r.passes[e.Reconcile].replies) {
				if running[id] != "" && !holdsFuture(r.subject(e).stored, id) {
					return fmt.Errorf("%s left %s without the future of the %s, which was still running (at %v)",
						e.Actor, r.subjectKey(e), running[id], e.At.Round(time.Second))
				}
			}
		}
		return nil
	}))
}

// operationsIn returns the IDs of the operations that some replies give reason to poll again.
func operationsIn(replies []trace.Event) (ids []string) {
	for _, reply := range replies {
		id := path.Base(pollPath(reply))
		if reply.Target().Poll {
			id = path.Base(reply.Object)
		}
		ids = slices.DeleteFunc(ids, func(other string) bool { return other == id })
		if refused := strings.HasPrefix(reply.Outcome, "4") && reply.Outcome != "408" && reply.Outcome != "429"; !refused {
			ids = append(ids, id)
		}
	}
	return ids
}

// writesAreGuarded: a reconcile does not replace a resource that it has just read as
// busy. And the provider sends the ETag that it read, unless it makes a failed resource afresh.
func writesAreGuarded(r *records) harness.Invariant {
	return deferred(r.invariant("writes-are-guarded", func(e trace.Event) error {
		if e.Kind != trace.KindARM || e.Verb != http.MethodPut && e.Verb != http.MethodPatch || r.subject(e) == nil {
			return nil
		}
		documents := r.passes[e.Reconcile].read(e.Object)
		if len(documents) == 0 {
			return nil
		}
		read, when := documents[len(documents)-1], e.At.Round(time.Second)
		switch state := read.Get("properties.provisioningState").Str; {
		case state == "Failed" || state == "Canceled":
		case state != "" && state != "Succeeded":
			return fmt.Errorf("%s sent %s %s, which it had just read as %s (at %v)", e.Actor, e.Verb, e.Target(), state, when)
		case r.isProviders(e) && read.Get("etag").Str != e.ARM.Header.Get("If-Match"):
			return fmt.Errorf("%s sent %s %s without the ETag that it had read (at %v)", e.Actor, e.Verb, e.Target(), when)
		}
		return nil
	}))
}

// isProviders reports whether an event happened in a reconcile of one of the provider's kinds, and not of ASO's.
func (r *records) isProviders(e trace.Event) bool {
	return r.subject(e) != nil && strings.HasPrefix(r.subjectKey(e).kind, "azure")
}
