package scaler

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

const scaleSets = "virtualMachineScaleSets"

// A request is one of the autoscaler's, or its reply.
type request struct {
	*trace.ARM
	fakearm.Target
	set string // the scale set's name in lower case, if the request is about one
}

// requestOf describes an event of the given kind, if it is the autoscaler's exchange with Azure.
func requestOf(e trace.Event, kind trace.Kind) (request, bool) {
	if e.Kind != kind || e.Actor != Process || e.ARM == nil {
		return request{}, false
	}
	r := request{ARM: e.ARM, Target: e.Target()}
	if strings.EqualFold(r.Type, scaleSets) {
		r.set = strings.ToLower(r.Name)
	}
	return r, true
}

func (r request) succeeded() bool {
	return r.Status >= http.StatusOK && r.Status < http.StatusMultipleChoices
}

func (r request) isResize() bool { return r.set != "" && r.Method == http.MethodPut }

func (r request) isDeletion() bool { return r.set != "" && r.Action == "delete" }

func (r request) victims() (ids []string) {
	for _, id := range gjson.GetBytes(r.Body, "instanceIds").Array() {
		ids = append(ids, id.String())
	}
	return ids
}

// knowledge is what Azure has told the autoscaler since its process started.
// An autoscaler cannot be blamed for a stale reply, or for what it has not been
// told of others' changes.
type knowledge struct {
	capacities map[string][]reading // by scale set, oldest first
	minimums   map[string]int       // from tags
	deletions  map[string]request   // accepted and not known to have ended, by operation ID
	healthy    map[string]bool      // by instanceKey
}

type reading struct {
	at       time.Duration
	capacity int
}

func newKnowledge() *knowledge {
	return &knowledge{
		capacities: map[string][]reading{}, minimums: map[string]int{}, deletions: map[string]request{}, healthy: map[string]bool{},
	}
}

// capacityAt returns the capacity that the replies up to a moment imply.
func (k *knowledge) capacityAt(set string, at time.Duration) (int, bool) {
	for _, reading := range slices.Backward(k.capacities[set]) {
		if reading.at <= at {
			return reading.capacity, true
		}
	}
	return 0, false
}

func (k *knowledge) learn(e trace.Event) {
	if e.Kind == trace.KindProcess && e.Actor == Process {
		*k = *newKnowledge()
	}
	r, ok := requestOf(e, trace.KindReply)
	if !ok || !r.succeeded() {
		return
	}
	body := gjson.ParseBytes(r.ReplyBody)
	switch {
	case r.Poll:
		deletion, known := k.deletions[r.Name]
		if status := body.Get("status").String(); known && (status == "Failed" || status == "Canceled") {
			k.adjust(deletion.set, e.At, len(deletion.victims()))
			delete(k.deletions, r.Name)
		}
	case r.isDeletion():
		k.adjust(r.set, e.At, -len(r.victims()))
		if operation, err := url.Parse(r.ReplyHeader.Get("Azure-AsyncOperation")); err == nil {
			k.deletions[path.Base(operation.Path)] = r
		}
	case r.Action == "list":
		for _, item := range body.Get("value").Array() {
			k.read(r.Type, item, e.At)
		}
	default:
		k.read(r.Type, body, e.At)
	}
}

func (k *knowledge) adjust(set string, at time.Duration, by int) {
	if capacity, known := k.capacityAt(set, at); known {
		k.capacities[set] = append(k.capacities[set], reading{at, capacity + by})
	}
}

func (k *knowledge) read(resourceType string, resource gjson.Result, at time.Duration) {
	name := strings.ToLower(resource.Get("name").String())
	switch path.Base(strings.ToLower(resourceType)) {
	case "virtualmachinescalesets":
		k.capacities[name] = append(k.capacities[name], reading{at, int(resource.Get("sku.capacity").Int())})
		k.minimums[name] = int(resource.Get("tags.min").Int())
	case "virtualmachines":
		view := resource.Get("properties.instanceView")
		broken := view.Get(`extensions.#.statuses|@flatten|#(level=="Error")`).Exists()
		k.healthy[name] = view.Get(`statuses.#(code=="PowerState/running")`).Exists() && !broken
	}
}
