package invariant

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// retryAfter: a process that was refused with Retry-After does not repeat the
// request until that time has passed.
func retryAfter() harness.Invariant {
	type refusal struct{ told, wait time.Duration }
	refusals := map[string]map[string]refusal{} // by process, then by request
	request := func(e trace.Event) string { return e.Verb + " " + strings.ToLower(e.Object) }

	return harness.Invariant{Name: "retry-after", Step: func(e trace.Event) error {
		switch own := refusals[e.Actor]; {
		case isStart(e):
			refusals[e.Actor] = map[string]refusal{}
		case e.ARM == nil || own == nil:
		case e.Kind == trace.KindReply && e.Outcome == strconv.Itoa(e.ARM.Status) && e.ARM.Status >= http.StatusBadRequest:
			if wait := parseRetryAfter(e.ARM.ReplyHeader); wait > 0 && e.Target().Type != "login" {
				own[request(e)] = refusal{e.At, wait}
			}
		case e.Kind == trace.KindARM && len(own) > 0:
			r, ok := own[request(e)]
			if waited := e.ARM.Sent - r.told; ok && waited >= 0 && waited < r.wait {
				return fmt.Errorf("%s repeated %s %s %v after it was told to wait %v", e.Actor, e.Verb, e.Target(), brief(waited), r.wait)
			}
		}
		return nil
	}}
}

func parseRetryAfter(header http.Header) time.Duration {
	if milliseconds, err := strconv.Atoi(header.Get("Retry-After-Ms")); err == nil {
		return time.Duration(milliseconds) * time.Millisecond
	}
	value := header.Get("Retry-After")
	if seconds, err := strconv.Atoi(value); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, untilErr := http.ParseTime(value)
	now, nowErr := http.ParseTime(header.Get("Date"))
	if untilErr != nil || nowErr != nil {
		return 0
	}
	return until.Sub(now) - time.Second // Date is rounded down
}

// noFinishedFuture: a reconcile that learns that an operation has failed does
// not leave its future stored. One that succeeded is left to "converges",
// because its result may take a further request, and so a further reconcile.
func noFinishedFuture(m *memory) harness.Invariant {
	stored := map[key]map[string][]byte{} // by name, then by kind

	return m.invariant("no-finished-future", func(e trace.Event) error {
		if e.Kind == trace.KindKube && strings.Contains(strings.ToLower(e.Kube.GVK.GroupKind().String()), "azure") {
			for _, change := range e.Kube.Changes {
				name := key{cluster: e.Cluster, namespace: change.Namespace, name: change.Name}
				if stored[name] == nil {
					stored[name] = map[string][]byte{}
				}
				stored[name][e.Kube.GVK.Kind] = change.After
			}
		}
		p := m.passes[e.Reconcile]
		if e.Kind != trace.KindReconciled || p == nil || p.hindered || p.unanswered > 0 {
			return nil
		}
		for _, reply := range p.replies {
			operation, status := failedOperation(reply)
			if operation == "" {
				continue
			}
			for kind, object := range stored[p.subject()] {
				if holdsFuture(object, operation) {
					return fmt.Errorf("%s was told that an operation ended %s, but %s/%s still holds its future", e.Actor, status, strings.ToLower(kind), p.Name)
				}
			}
		}
		return nil
	})
}

// failedOperation returns the ID and status of the operation, if any, that a
// reply says has ended badly.
func failedOperation(reply trace.Event) (id, status string) {
	if poll := reply.Target(); poll.Poll && reply.Outcome == "200" {
		if status := gjson.GetBytes(reply.ARM.ReplyBody, "status").Str; status == "Failed" || status == "Canceled" {
			return poll.Name, status
		}
	}
	return "", ""
}

// holdsFuture looks for an operation in the resume tokens of the provider's kinds and of ASO's.
func holdsFuture(object []byte, operation string) bool {
	status := gjson.GetBytes(object, "status")
	for _, token := range append(status.Get("longRunningOperationStates.#.data").Array(), status.Get("operation.resumeToken")) {
		decoded, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(token.Str, "="))
		if bytes.Contains(decoded, []byte(operation)) {
			return true
		}
	}
	return false
}

// debounced: after a provider's reconcile has called Azure and ended without an
// error, the next one to call Azure for that object waits out the debouncing timer.
func debounced(m *memory, configured func() time.Duration) harness.Invariant {
	const slack = 500 * time.Millisecond // the trace records the end a little late
	type life struct {
		timer time.Duration
		ended map[key]time.Duration
	}
	lives := map[string]life{}

	return m.invariant("debounced", func(e trace.Event) error {
		if isStart(e) && configured != nil {
			lives[e.Actor] = life{configured(), map[key]time.Duration{}}
		}
		if e.Kind != trace.KindReconciled && e.Kind != trace.KindARM {
			return nil
		}
		p, own := m.passes[e.Reconcile], lives[e.Actor]
		if p == nil || own.timer <= slack || !strings.HasPrefix(strings.ToLower(p.Controller), "azure") {
			return nil
		}
		object := key{p.cluster, p.Controller, p.Namespace, p.Name}
		if e.Kind == trace.KindReconciled {
			if len(p.replies) > 0 && (e.Outcome == trace.OutcomeOK || e.Outcome == trace.OutcomeRequeue) {
				own.ended[object] = e.At
			}
		} else if ended, ok := own.ended[object]; ok && p.Began-ended < own.timer-slack {
			return fmt.Errorf("%s went back to Azure for %s/%s %v after a successful reconcile; the debouncing timer is %v",
				e.Actor, p.Controller, p.Name, brief(p.Began-ended), own.timer)
		}
		return nil
	})
}
