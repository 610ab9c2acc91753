package explore_test

import (
	"slices"
	"testing"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/harness/trace"
)

func TestAFollowUpAimsAtARequestThatOnlyFaultsBringAbout(t *testing.T) {
	request := func(method string) trace.Event {
		return trace.Event{
			Kind: trace.KindARM, Actor: "operator", Verb: method, ARM: &trace.ARM{Status: 200},
			Object: "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/routeTables/t",
		}
	}
	calm := []trace.Event{{Kind: trace.KindProcess, Actor: "operator", Verb: trace.VerbStart}, request("PUT")}
	planner, err := explore.NewPlanner(calm, explore.Options{Kinds: []harness.FaultKind{harness.FaultLostReply}})
	if err != nil {
		t.Fatal(err)
	}
	const seed = 3
	if plan := planner.FollowUp(seed, calm); plan != nil {
		t.Errorf("with nothing new, got the plan %v", plan)
	}
	plan := planner.FollowUp(seed, append(slices.Clone(calm), request("DELETE")))
	if first := planner.Plan(seed); len(plan) != len(first)+1 || plan[len(first)].Method != "DELETE" {
		t.Errorf("got %v; want %v and a fault on the DELETE", plan, first)
	}
}
