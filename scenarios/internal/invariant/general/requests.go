package general

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/retryafter"
)

// fetchingAction matches the actions that Azure takes as a POST though they change nothing.
var fetchingAction = regexp.MustCompile(`(?i)^(list|get|check|validate|retrieve)`)

// retryAfter: a process that was refused with Retry-After does not repeat the
// request until that time has passed.
func retryAfter() harness.Invariant {
	type refusal struct{ told, wait time.Duration }
	refusals := map[string]map[string]refusal{} // by process, then by request
	request := func(e trace.Event) string { return e.Verb + " " + strings.ToLower(e.Object) }

	return harness.Invariant{Name: "retry-after", Step: func(e trace.Event) error {
		switch own := refusals[e.Actor]; {
		case IsStart(e):
			refusals[e.Actor] = map[string]refusal{}
		case e.ARM == nil || own == nil:
		case e.Kind == trace.KindReply && e.Outcome == strconv.Itoa(e.ARM.Status) && e.ARM.Status >= http.StatusBadRequest:
			if wait := leastWait(e.ARM.ReplyHeader); wait > 0 && e.Target().Type != "login" {
				own[request(e)] = refusal{e.At, wait}
			}
		case e.Kind == trace.KindARM && len(own) > 0:
			r, ok := own[request(e)]
			if waited := e.ARM.Sent - r.told; ok && waited >= 0 && waited < r.wait {
				return fmt.Errorf("%s repeated %s %s %v after it was told to wait %v",
					e.Actor, e.Verb, e.Target(), waited.Round(10*time.Millisecond), r.wait)
			}
		}
		return nil
	}}
}

// leastWait gives a process the benefit of the doubt: a reply's Date is rounded down to the second.
func leastWait(header http.Header) time.Duration {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return retryafter.Of(header, date.Add(time.Second))
	}
	return retryafter.Of(header, time.Now())
}

// A request identifies those that repeat each other.
type request struct{ process, method, path, body string }

// backsOff: a process does not keep repeating a refused request at a high rate.
// The first minute is free, because every back-off starts fast and many objects
// may need the same request. From then on the rate must fall.
func backsOff(r *run) harness.Invariant {
	const highRate = 60 // in a minute
	type streak struct {
		minute            time.Duration // when the current one began
		current, previous int
	}
	streaks := map[request]*streak{}

	return harness.Invariant{Name: "backs-off", Step: func(e trace.Event) error {
		if IsStart(e) || e.Kind == trace.KindKube && e.IsWrite() && !r.judged[e.Actor] {
			clear(streaks) // both make a work queue start afresh
		}
		if e.Kind != trace.KindARM || !r.judged[e.Actor] {
			return nil
		}
		key := request{process: e.Actor, method: e.Verb, path: strings.ToLower(e.Object)}
		s := streaks[key]
		switch {
		case !isRefusal(e):
			delete(streaks, key)
			return nil
		case s == nil || e.At-s.minute >= 2*time.Minute:
			s = &streak{minute: e.At}
			streaks[key] = s
		case e.At-s.minute >= time.Minute:
			*s = streak{minute: s.minute + time.Minute, previous: s.current}
		}
		if s.current++; s.previous >= highRate && s.current >= max(highRate, s.previous*3/4) {
			return fmt.Errorf("%s does not back off: it sent %s %s %d times in one minute and %d in the next, all refused",
				e.Actor, e.Verb, e.Target(), s.previous, s.current)
		}
		return nil
	}}
}

// noWriteLoop: a process does not keep sending the same write when Azure carries
// it out every time and nothing else happens. Unlike settled-is-quiet, this holds
// even while something is pending.
func noWriteLoop(r *run) harness.Invariant {
	const times, span = 10, 10 * time.Minute
	type streak struct {
		began time.Duration
		times int
	}
	streaks, causes := map[request]*streak{}, 0

	return harness.Invariant{Name: "no-write-loop", Step: func(e trace.Event) error {
		// A rollout sends one write again and again, but each time makes or removes something.
		progress := e.Kind == trace.KindAzure &&
			(e.Azure.Kind == fakearm.ResourceCreated || e.Azure.Kind == fakearm.ResourceDeleted)
		if progress || causes != r.causes {
			clear(streaks)
			causes = r.causes
		}
		// Real Azure announces neither progress nor failed operations.
		if !r.judged[e.Actor] || !ChangesAzure(e) || r.world.Azure() == nil {
			return nil
		}
		if e.Verb == http.MethodDelete {
			if _, exists := r.world.Azure().Resource(e.Object); exists {
				return nil // a slow deletion may be asked for again, and will end in progress or a failure
			}
		}
		key := request{e.Actor, e.Verb, strings.ToLower(e.Object), withoutETags(e.ARM.Body)}
		if streaks[key] == nil {
			streaks[key] = &streak{began: e.At}
		}
		s := streaks[key]
		if s.times++; s.times >= times && e.At-s.began >= span {
			return fmt.Errorf("%s keeps sending the same %s %s: %d times in %v, and Azure accepted each",
				e.Actor, e.Verb, e.Target(), s.times, (e.At - s.began).Round(time.Second))
		}
		return nil
	}}
}

var etagField = regexp.MustCompile(`"etag":\s*"(\\.|[^"\\])*"`)

// withoutETags drops the one part of a copied document that every write changes.
func withoutETags(body []byte) string { return string(etagField.ReplaceAll(body, nil)) }
