package describe

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

// pollHeaders give the URLs at which an operation can be polled.
var pollHeaders = []string{"Azure-AsyncOperation", "Location"}

// Inference works out from replies what real Azure does not report. Each change
// is dated when a caller first saw it, which is a little late. The zero value is ready.
type Inference struct {
	operations map[string]fakearm.Event // the start of each, by the path of each URL that polls it
	instances  map[string]fakearm.Event // the last known state of each, by name
}

// Changes returns what an event shows to have happened in Azure.
func (n *Inference) Changes(e trace.Event) []fakearm.Event {
	if e.Kind != trace.KindARM || e.ARM == nil {
		return nil
	}
	if n.operations == nil {
		n.operations, n.instances = map[string]fakearm.Event{}, map[string]fakearm.Event{}
	}
	target, reply := e.Target(), e.ARM
	switch {
	case e.IsWrite() && reply.Status < 300:
		return n.started(e, target)
	case target.Poll:
		return n.polled(e)
	case !strings.HasSuffix(target.Type, "virtualMachines") || e.Verb != http.MethodGet:
	case reply.Status == http.StatusNotFound && target.Action == "":
		return n.gone(func(name string) bool { return name == target.Name })
	case reply.Status == http.StatusOK && target.Action == "":
		return n.seen(gjson.ParseBytes(reply.ReplyBody))
	case reply.Status == http.StatusOK && target.Action == "list" && target.Name != "":
		items := gjson.GetBytes(reply.ReplyBody, "value").Array()
		return append(n.seen(items...), n.gone(func(name string) bool {
			id, inSet := strings.CutPrefix(name, target.Name+"/")
			return inSet && !slices.ContainsFunc(items, func(item gjson.Result) bool { return item.Get("instanceId").Str == id })
		})...)
	}
	return nil
}

func (n *Inference) started(e trace.Event, target fakearm.Target) []fakearm.Event {
	start := fakearm.Event{Kind: fakearm.OperationStarted, Type: target.Type, Name: target.Name, Method: e.Verb, Action: target.Action}
	for _, header := range pollHeaders {
		if poll, err := url.Parse(e.ARM.ReplyHeader.Get(header)); err == nil && poll.Path != "" {
			start.OperationID = cmp.Or(start.OperationID, poll.Path)
			n.operations[strings.ToLower(poll.Path)] = start
		}
	}
	if start.OperationID == "" {
		return nil
	}
	return []fakearm.Event{start}
}

func (n *Inference) polled(e trace.Event) []fakearm.Event {
	end, known := n.operations[strings.ToLower(e.Object)]
	end.Kind, end.Status = fakearm.OperationEnded, gjson.GetBytes(e.ARM.ReplyBody, "status").Str
	end.ErrorCode = gjson.GetBytes(e.ARM.ReplyBody, "error.code").Str
	if end.Status == "" && (e.ARM.Status == http.StatusOK || e.ARM.Status == http.StatusNoContent) {
		end.Status = "Succeeded"
	}
	if !known || !slices.Contains([]string{"Succeeded", "Failed", "Canceled"}, end.Status) {
		return nil
	}
	maps.DeleteFunc(n.operations, func(_ string, start fakearm.Event) bool { return start.OperationID == end.OperationID })
	if end.Method != http.MethodDelete || end.Status != "Succeeded" {
		return []fakearm.Event{end}
	}
	return append(n.gone(func(name string) bool {
		return end.Type == "resourceGroups" || strings.HasPrefix(end.Type, "virtualMachine") && strings.HasPrefix(name+"/", end.Name+"/")
	}), end)
}

func (n *Inference) seen(documents ...gjson.Result) (changes []fakearm.Event) {
	for _, document := range documents {
		target, ok := fakearm.ParseID(document.Get("id").Str)
		power := document.Get(`properties.instanceView.statuses.#(code%"PowerState/*").code`).Str
		known := n.instances[target.Name]
		state := fakearm.Event{
			Kind: fakearm.InstanceChanged, Type: target.Type, Name: target.Name,
			ProvisioningState: document.Get("properties.provisioningState").Str,
			PowerState:        cmp.Or(strings.TrimPrefix(power, "PowerState/"), known.PowerState),
		}
		if ok && state != known {
			n.instances[state.Name], changes = state, append(changes, state)
		}
	}
	return changes
}

func (n *Inference) gone(match func(name string) bool) (changes []fakearm.Event) {
	for _, name := range slices.Sorted(maps.Keys(n.instances)) {
		if known := n.instances[name]; match(name) {
			delete(n.instances, name)
			changes = append(changes, fakearm.Event{Kind: fakearm.ResourceDeleted, Type: known.Type, Name: name})
		}
	}
	return changes
}
