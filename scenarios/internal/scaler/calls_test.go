package scaler

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"

	"github.com/azsim/azsim/controllers/autoscaler"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

func TestAnswersAreTrue(t *testing.T) {
	client, err := autoscaler.New(t.Context(), autoscaler.Config{SubscriptionID: "s", ResourceGroup: "g"}, autoscaler.Options{
		Groups: []autoscaler.Group{{Name: "workers", Min: 2, Max: 5}}, Credential: &fake.TokenCredential{},
	})
	if err != nil {
		t.Fatal(err)
	}
	set, err := client.ScaleSet(t.Context(), "workers") // it is declared, so nothing is sent
	if err != nil {
		t.Fatal(err)
	}
	resize := func(to int) *story {
		return new(story).exchange(http.MethodPut, setsPath+"/workers", fmt.Sprintf(`{"sku":{"capacity":%d}}`, to), "", 3, to)
	}
	faulted := new(story)
	faulted.add(trace.Event{Kind: trace.KindFault})
	type judge = func(*witness) func(call, error) error
	increase := func(delta int) judge {
		return func(w *witness) func(call, error) error { return w.judgeIncrease(delta) }
	}
	deletion := func(victims ...autoscaler.Instance) judge {
		return func(w *witness) func(call, error) error { return w.judgeDeletion(victims) }
	}
	listing := func(n int) judge {
		return func(w *witness) func(call, error) error { return w.judgeInstances(new(make([]autoscaler.Instance, n))) }
	}
	first, second, no := autoscaler.Instance{ID: "0"}, autoscaler.Instance{ID: "1"}, errors.New("no")

	// The set has three instances.
	for _, test := range []struct {
		name    string
		judge   judge
		does    *story
		failure error
		want    string
	}{
		{"an exact increase", increase(1), resize(4), nil, ""},
		{"an increase that is off", increase(1), resize(5), nil, "by 1 took it from 3 to 5"},
		{"an increase past the maximum", increase(3), resize(6), nil, "its maximum is 5"},
		{"an increase that was not sent", increase(1), faulted, nil, "Azure accepted none"},
		{"a needless refusal", increase(1), new(story), no, "nothing had gone wrong"},
		{"a refusal for the maximum", increase(3), new(story), no, ""},
		{"a failure after a fault", increase(1), faulted, no, ""},
		{"a deletion", deletion(first), new(story).deletesOne(3), nil, ""},
		{"the deletion of another", deletion(second), new(story).deletesOne(3), nil, "instance 1 of workers was said to be deleted"},
		{"a deletion that is needlessly refused", deletion(first), new(story), no, "nothing had gone wrong"},
		{"a refusal for the minimum", deletion(first, second), new(story), no, ""},
		{"a full list", listing(3), new(story), nil, ""},
		{"a short list", listing(2), new(story), nil, "2 instances that stay, but has 3"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWitness(autoscaler.Config{}, []fakearm.Resource{{Type: scaleSets, Name: "workers", Capacity: 3}})
			step := w.invariant().Step
			_ = w.watch(func(context.Context, *autoscaler.ScaleSet) error {
				for _, e := range test.does.events {
					if err := step(e); err != nil {
						t.Error(err)
					}
				}
				return test.failure
			}, test.judge(w))(t.Context(), set)
			if err := step(trace.Event{}); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("violation = %v; want %q", err, test.want)
			}
		})
	}
}
