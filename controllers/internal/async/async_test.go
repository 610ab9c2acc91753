package async

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/azsim/azsim/controllers/internal/azure"
)

const (
	machines = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/"
	ownedTag = `"tags":{"Name":"vm","sigs.k8s.io_cluster-api-provider-azure_cluster_demo":"owned"}`
)

var vm = Target{Service: "virtualmachine", ID: machines + "vm"}

func resource() Resource[azure.Envelope] {
	return Resource[azure.Envelope]{
		Target: vm, Tags: azure.OwnedTags("demo", "vm", ""),
		Create: func() (*azure.Envelope, error) { return &azure.Envelope{}, nil },
	}
}

func ensure(t *testing.T, o *Operations) error {
	_, err := Ensure(t.Context(), o, resource())
	return err
}

func remove(t *testing.T, o *Operations) error { return o.Remove(t.Context(), vm, true) }

func get(id string) func(*testing.T, *Operations) error {
	return func(t *testing.T, o *Operations) error {
		_, err := azure.Get[azure.Envelope](t.Context(), o.Azure, id, nil)
		return err
	}
}

func found(state string) exchange {
	return exchange{
		request: "GET vm", status: 200, body: `{"etag":"7",` + ownedTag + `,"properties":{"provisioningState":"` + state + `"}}`,
	}
}

func polled(status string) exchange {
	return exchange{request: "GET op", status: 200, body: `{"status":"` + status + `"}`}
}

func refused(request string, status int, code, retryAfter string) exchange {
	return exchange{request: request, status: status, body: `{"error":{"code":"` + code + `"}}`, retryAfter: retryAfter}
}

var (
	absent   = exchange{request: "GET vm", status: 404}
	foreign  = exchange{request: "GET vm", status: 200, body: `{"properties":{"provisioningState":"Failed"}}`}
	put      = exchange{request: "PUT vm", status: 201, operation: true, retryAfter: "10"}
	deletion = exchange{request: "DELETE vm", status: 202, operation: true, retryAfter: "10"}
	creation = pass{do: ensure, sends: []exchange{absent, put}, outcome: "15s", future: "PUT"}
)

const later = 15 * time.Second

func run(t *testing.T, stories map[string][]pass) {
	for name, passes := range stories {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { play(t, passes...) }) })
	}
}

func TestFutures(t *testing.T) {
	garble := func(t *testing.T, o *Operations) error {
		o.Progress.LongRunningOperationStates[0].Data = "bm90IGEgdG9rZW4="
		return ensure(t, o)
	}
	run(t, map[string][]pass{
		"a future is resumed until it succeeds": {
			creation,
			{after: later, do: ensure, sends: []exchange{polled("InProgress")}, outcome: "15s", future: "PUT"},
			{after: later, do: ensure, sends: []exchange{polled("Succeeded"), found("Succeeded")}, outcome: "done"},
			{do: ensure, sends: []exchange{found("Succeeded")}, outcome: "done"},
		},
		"a quick operation needs none": {
			{
				do: ensure, sends: []exchange{
					absent, {request: "PUT vm", status: 201, operation: true},
					polled("InProgress"), polled("Succeeded"), found("Succeeded"),
				}, outcome: "done",
			},
		},
		"a failed one is cleared, and the write repeated": {
			creation,
			{after: later, do: ensure, sends: []exchange{polled("Failed")}, outcome: "error"},
			{do: ensure, sends: []exchange{found("Failed"), put}, outcome: "15s", future: "PUT"},
		},
		"a cancelled one is cleared":    {creation, {after: later, do: ensure, sends: []exchange{polled("Canceled")}, outcome: "error"}},
		"an undecodable one is cleared": {creation, {do: garble, outcome: "error"}},
		"a poll that fails keeps it": {
			creation,
			{after: later, do: ensure, sends: []exchange{{request: "GET op", status: 503}}, outcome: "error", future: "PUT"},
			{do: ensure, sends: []exchange{{request: "GET op"}}, outcome: "error", future: "PUT"},
		},
		"an operation that ARM has forgotten says nothing of the resource": {
			creation,
			{after: later, do: ensure, sends: []exchange{{request: "GET op", status: 404}}, outcome: "error"},
			{do: ensure, sends: []exchange{found("Succeeded")}, outcome: "done"},
		},
		"after a lost reply the resource is waited for": {
			{do: ensure, sends: []exchange{absent, {request: "PUT vm"}}, outcome: "error"},
			{do: ensure, sends: []exchange{found("Creating")}, outcome: "15s"},
		},
		"a DELETE takes a PUT's place": {
			creation,
			{do: remove, sends: []exchange{found("Creating"), deletion}, outcome: "15s", future: "DELETE"},
			{after: later, do: remove, sends: []exchange{polled("Succeeded")}, outcome: "done"},
		},
		"a 404 is not trusted to skip the DELETE": {
			{do: remove, sends: []exchange{absent, {request: "DELETE vm", status: 204}}, outcome: "done"},
		},
		"a refused force is dropped": {
			{
				do: remove, sends: []exchange{
					found("Succeeded"), refused("DELETE vm", 409, "OperationNotAllowed", ""), deletion,
				}, outcome: "15s", future: "DELETE",
			},
		},
		"an error is not absence": {{do: ensure, sends: []exchange{{request: "GET vm", status: 500}}, outcome: "error"}},
		"someone else's resource is neither repaired nor deleted": {
			{do: ensure, sends: []exchange{foreign}, outcome: "done"},
			{do: remove, sends: []exchange{foreign}, outcome: "done"},
		},
	})
}

func TestRetryAfter(t *testing.T) {
	const group = "/subscriptions/s/resourceGroups/g"
	other := exchange{request: "GET other", status: 200}
	run(t, map[string][]pass{
		"nothing is sent until it has passed": {
			{do: ensure, sends: []exchange{refused("GET vm", 429, "OperationNotAllowed", "40")}, outcome: "40s"},
			{after: 39 * time.Second, do: ensure, outcome: "1s"},
			{after: time.Second, do: ensure, sends: []exchange{found("Succeeded")}, outcome: "done"},
		},
		"it holds a write": {
			{do: ensure, sends: []exchange{absent, refused("PUT vm", 429, "OperationNotAllowed", "40")}, outcome: "40s"},
			{after: later, do: ensure, sends: []exchange{absent}, outcome: "25s"},
		},
		"it holds a poll, and the future stays": {
			creation,
			{after: 4 * time.Second, do: ensure, outcome: "6s", future: "PUT"},
			{
				after: later, do: ensure, sends: []exchange{refused("GET op", 429, "OperationNotAllowed", "40")},
				outcome: "40s", future: "PUT",
			},
		},
		"it may be a date": {
			{do: ensure, sends: []exchange{refused("GET vm", 503, "ServerBusy", "Sat, 01 Jan 2000 00:00:30 GMT")}, outcome: "30s"},
		},
		"a 429 without it means a minute": {
			{do: ensure, sends: []exchange{refused("GET vm", 429, "OperationNotAllowed", "soon")}, outcome: "1m0s"},
		},
		"ARM's refusal holds the whole subscription": {
			{do: ensure, sends: []exchange{refused("GET vm", 429, "SubscriptionRequestsThrottled", "5")}, outcome: "5s"},
			{do: get(group), outcome: "5s"},
			{do: get("/subscriptions/other"), sends: []exchange{other}, outcome: "done"},
		},
		"a resource provider's holds the type": {
			{do: ensure, sends: []exchange{refused("GET vm", 429, "OperationNotAllowed", "5")}, outcome: "5s"},
			{do: get(machines + "other"), outcome: "5s"},
			{do: get(group), sends: []exchange{{request: "GET g", status: 200}}, outcome: "done"},
		},
		"a busy resource's holds only itself": {
			{do: ensure, sends: []exchange{refused("GET vm", 429, "RetryableError", "5")}, outcome: "5s"},
			{do: get(machines + "other"), sends: []exchange{other}, outcome: "done"},
		},
	})
}

func TestUpdateIsConditional(t *testing.T) {
	update := func(t *testing.T, o *Operations) error {
		want := resource()
		want.Update = func(*azure.Envelope) bool { return true }
		_, err := Ensure(t.Context(), o, want)
		return err
	}
	last := play(t, pass{
		do: update, sends: []exchange{found("Succeeded"), {request: "PUT vm", status: http.StatusPreconditionFailed}}, outcome: "error",
	})
	if got := last.Header.Get("If-Match"); got != "7" {
		t.Errorf("If-Match = %q; want the etag that was read, 7", got)
	}
}
