// Package reporttest makes up a small run, for tests of what reads traces.
package reporttest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
)

// Strings in the run that no output may hold, and text that must stay text.
const (
	Password   = "hunter2-is-the-password"
	CustomData = "I2Nsb3VkLWNvbmZpZw=="
	Markup     = `</script><img src=x onerror="document.title='owned'">`
)

// ScaleSet is the ID of the run's scale set.
const ScaleSet = "/subscriptions/s/resourceGroups/demo/providers/Microsoft.Compute/virtualMachineScaleSets/workers"

// Run returns a run in which a scale set is throttled, created, and then
// created again after a crash.
func Run() *report.Run {
	reconcile := &trace.Reconcile{Controller: "pool", Namespace: "default", Name: "workers"}
	put := fmt.Sprintf(`{"sku":{"name":"Standard_D2s_v3","capacity":2},"properties":{"osProfile":{"customData":%q}}}`, CustomData)
	level := func(n int) string { return fmt.Sprintf("Microsoft.Compute/CreateVMScaleSetResource;%d", n) }
	set := fakearm.Event{Type: "virtualMachineScaleSets", Name: "workers", Method: "PUT", OperationID: "1"}
	started, ended := set, set
	started.Kind, ended.Kind, ended.Status = fakearm.OperationStarted, fakearm.OperationEnded, "Succeeded"
	instance := func(state, power string) trace.Event {
		return azure(fakearm.Event{
			Kind: fakearm.InstanceChanged, Type: "virtualMachineScaleSets/virtualMachines",
			Name: "workers/0", ProvisioningState: state, PowerState: power,
		})
	}
	const logValues = `"controller"="pool" "namespace"="default" "name"="workers" `
	events := []trace.Event{
		{Kind: trace.KindProcess, Actor: "provider", Verb: trace.VerbStart},
		{Kind: trace.KindNote, Detail: "> apply pool.yaml"},
		Write("Secret", "secrets", "login", "",
			fmt.Sprintf(`{"data":{"clientSecret":%q}}`, base64.StdEncoding.EncodeToString([]byte(Password)))),
		Write("ConfigMap", "configmaps", "notes", `{"data":{}}`, fmt.Sprintf(`{"data":{"text":%q}}`, Markup)),
		{Kind: trace.KindReconcile, Actor: "provider", Verb: "pool", Object: "default/workers", Reconcile: reconcile},
		Request("GET", ScaleSet, "", 404, `{"error":{"code":"ResourceNotFound"}}`),
		Request("PUT", ScaleSet, put, 429, "", "Retry-After", "40", "X-Ms-Ratelimit-Remaining-Resource", level(0)),
		Request("PUT", ScaleSet, put, 201, "", "X-Ms-Ratelimit-Remaining-Resource", level(3)),
		azure(started),
		instance("Creating", "starting"),
		{
			Kind: trace.KindLog, Actor: "provider", Verb: "info",
			Detail: `"msg"="logged in with ` + Password + "\x1b[2J" + `" ` + logValues + Markup,
		},
		{
			Kind: trace.KindReconciled, Actor: "provider", Verb: "pool",
			Object: "default/workers", Outcome: trace.OutcomeOK, Reconcile: reconcile,
		},
		{Kind: trace.KindProcess, Actor: "provider", Verb: trace.VerbCrash},
		instance("Succeeded", "running"),
		azure(ended),
		Write("Node", "nodes", "workers000000", "", `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`),
		Write("Machine", "machines", "workers-0", `{"status":{"phase":"Provisioned"}}`,
			`{"status":{"phase":"Running","nodeRef":{"name":"workers000000"}}}`),
		{Kind: trace.KindProcess, Actor: "provider", Verb: trace.VerbStart},
		Request("PUT", ScaleSet, put, 200, ""),
	}
	for i := range events {
		events[i].Step, events[i].At = i+1, time.Duration(i)*10*time.Second
	}
	last := len(events) - 1
	return &report.Run{
		Scenario: "twice", Seed: 7, Digest: "d1", WriteOrder: "w1", Steps: len(events),
		Virtual: events[last].At, Wall: time.Second, Trace: events,
		Replay: "sim run twice --seed 7",
		Failure: &report.Failure{
			Invariant: "created-once", Message: "virtualMachineScaleSets/workers was created twice", Event: last,
			Where: "twice.txtar:2: apply pool.yaml", Pending: []string{"machinepool/workers: 1 of 2 ready"},
		},
	}
}

// Extend adds events to a run, ten seconds apart, and moves its failure to the last.
func Extend(run *report.Run, events ...trace.Event) {
	for _, e := range events {
		run.Steps, run.Virtual = run.Steps+1, run.Virtual+10*time.Second
		e.Step, e.At = run.Steps, run.Virtual
		run.Trace = append(run.Trace, e)
	}
	run.Failure.Event = len(run.Trace) - 1
}

// Write returns a Kubernetes write. An empty document means no object.
func Write(kind, resource, name, before, after string) trace.Event {
	document := func(text string) []byte {
		if text == "" {
			return nil
		}
		return []byte(text)
	}
	return trace.Event{
		Kind: trace.KindKube, Actor: "capi", Verb: "update", Object: path.Join(resource, name), Outcome: "200",
		Kube: &trace.Kube{
			GVK: schema.GroupVersionKind{Kind: kind}, Resource: resource, Name: name, Body: document(after),
			Changes: []trace.Change{{Name: name, Before: document(before), After: document(after)}},
		},
	}
}

// Request returns a request to Azure. The reply's headers come as name, value.
func Request(method, id, body string, status int, reply string, headers ...string) trace.Event {
	call := &trace.ARM{
		Method: method, URL: "https://" + fakearm.Host + id, Body: []byte(body),
		Status: status, ReplyBody: []byte(reply), ReplyHeader: http.Header{},
	}
	for i := 0; i < len(headers); i += 2 {
		call.ReplyHeader.Set(headers[i], headers[i+1])
	}
	return trace.Event{Kind: trace.KindARM, Actor: "provider", Verb: method, Object: id, Outcome: strconv.Itoa(status), ARM: call}
}

func azure(change fakearm.Event) trace.Event {
	return trace.Event{Kind: trace.KindAzure, Verb: string(change.Kind), Detail: change.String(), Azure: &change}
}
