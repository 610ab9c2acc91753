package invariant

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/invariant/general"
)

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
		if e.Kind != trace.KindReconciled || p == nil || !p.isSaved() {
			return nil
		}
		for _, reply := range p.replies {
			operation, status := failedOperation(reply)
			if operation == "" {
				continue
			}
			for kind, object := range stored[p.name()] {
				if holdsFuture(object, operation) {
					return fmt.Errorf("%s was told that an operation ended %s, but %s/%s still holds its future",
						e.Actor, status, strings.ToLower(kind), p.Name)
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
		if general.IsStart(e) && configured != nil {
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
				e.Actor, p.Controller, p.Name, (p.Began - ended).Round(10*time.Millisecond), own.timer)
		}
		return nil
	})
}
