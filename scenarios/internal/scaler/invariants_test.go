package scaler

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/azsim/azsim/controllers/autoscaler"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

const (
	setsPath = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets"
	pollPath = "/subscriptions/s/providers/Microsoft.Compute/locations/eastus/operations/last"
)

// A story is the trace of an autoscaler that keeps the scale set "workers" at two or more.
type story struct {
	events []trace.Event
}

func (s *story) add(e trace.Event) {
	e.At, e.Actor = time.Duration(len(s.events)+1), Process
	s.events = append(s.events, e)
}

// exchange adds a request that moves the real capacity from one number to another, and its reply.
func (s *story) exchange(method, path, body, reply string, from, to int) *story {
	call := &trace.ARM{
		Method: method, Sent: time.Duration(len(s.events)), Body: []byte(body), Status: http.StatusOK, ReplyBody: []byte(reply),
		ReplyHeader: http.Header{"Azure-Asyncoperation": {"https://" + fakearm.Host + pollPath}},
	}
	s.add(trace.Event{Kind: trace.KindARM, Verb: method, Object: path, ARM: call})
	if from != to {
		s.add(trace.Event{Kind: trace.KindAzure, Azure: &fakearm.Event{
			Kind: fakearm.CapacityChanged, Name: "workers", Caller: Process, Method: method, PreviousCapacity: from, Capacity: to,
		}})
		s.events[len(s.events)-1].At--
	}
	s.add(trace.Event{Kind: trace.KindReply, Verb: method, Object: path, ARM: call})
	return s
}

func listed(capacity int) *story { return new(story).seesSize(capacity) }

func (s *story) seesSize(capacity int) *story {
	return s.exchange(http.MethodGet, setsPath, "",
		fmt.Sprintf(`{"value": [{"name": "workers", "sku": {"capacity": %d}}]}`, capacity), 0, 0)
}

func (s *story) resizes(from, to int) *story {
	return s.exchange(http.MethodPut, setsPath+"/workers", fmt.Sprintf(`{"sku": {"capacity": %d}}`, to), "", from, to)
}

func (s *story) deletesOne(from int) *story {
	return s.exchange(http.MethodPost, setsPath+"/workers/delete", `{"instanceIds": ["0"]}`, "", from, from-1)
}

func (s *story) learnsOfFailure() *story {
	return s.exchange(http.MethodGet, pollPath, "", `{"status": "Failed"}`, 0, 0)
}

func (s *story) seesInstance(view string) *story {
	return s.exchange(http.MethodGet, setsPath+"/workers/virtualMachines", "",
		`{"value": [{"name": "workers_0", "properties": {"instanceView": `+view+`}}]}`, 0, 0)
}

func (s *story) restarts() *story {
	s.add(trace.Event{Kind: trace.KindProcess, Verb: trace.VerbStart})
	return s
}

func (s *story) broken() string {
	all := invariants([]autoscaler.Group{{Name: "workers", Min: 2, Max: 9}}, nil)
	for _, e := range s.events {
		for _, invariant := range all {
			if invariant.Step(e) != nil {
				return invariant.Name
			}
		}
	}
	return ""
}

func TestInvariantsJudgeByWhatWasTold(t *testing.T) {
	const running = `"statuses": [{"code": "PowerState/running"}]`
	tests := []struct {
		name  string
		story *story
		want  string
	}{
		{"a resize below what was listed", listed(5).resizes(5, 4), "increase-never-lowers"},
		{"a resize to what it had set itself", listed(4).resizes(4, 5).seesSize(5).resizes(5, 5), "increase-never-lowers"},
		{"a resize above what was listed", listed(5).resizes(5, 6), ""},
		{"a resize below what someone else set", listed(3).resizes(8, 4), ""},
		{"a resize after a failure that was polled", listed(5).deletesOne(5).learnsOfFailure().resizes(5, 4), "increase-never-lowers"},
		{"a resize before the failure was polled", listed(5).deletesOne(5).resizes(6, 5), ""},
		{"a resize after a restart", listed(5).restarts().resizes(5, 4), ""},
		{"a deletion to the minimum", listed(3).deletesOne(3), ""},
		{"a deletion past the minimum", listed(3).deletesOne(3).deletesOne(2), "scale-in-keeps-minimum"},
		{"a deletion after an eviction that was not seen", listed(3).deletesOne(2), ""},
		{"cleaning up a running instance", listed(5).seesInstance(`{` + running + `}`).deletesOne(5), "cleanup-spares-running"},
		{"cleaning up one that never ran", listed(5).seesInstance(`{}`).deletesOne(5), ""},
		{"cleaning up one whose script failed",
			listed(5).seesInstance(`{` + running + `, "extensions": [{"statuses": [{"level": "Error"}]}]}`).deletesOne(5), ""},
	}
	for _, test := range tests {
		if got := test.story.broken(); got != test.want {
			t.Errorf("%s breaks %q; want %q", test.name, got, test.want)
		}
	}
}
