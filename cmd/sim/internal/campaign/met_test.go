package campaign

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/harness/trace"
)

func TestTheSummarySaysWhatEachProcessMet(t *testing.T) {
	note := func(text string) trace.Event { return trace.Event{Kind: trace.KindNote, Detail: text} }
	start := func(name string) trace.Event {
		return trace.Event{Kind: trace.KindProcess, Verb: trace.VerbStart, Actor: name}
	}
	busy := &trace.ARM{Status: 409, ReplyBody: []byte(`{"error":{"code":"Busy"}}`)}
	refusal := trace.Event{Kind: trace.KindARM, Actor: "provider", ARM: busy}
	var met tally
	met.add(metIn([]trace.Event{
		start("provider"), start("aso"),
		note("> try scale machinepool/a 3"), note("failed: nothing matches"),
		note("> try repeat 2 every=1s patch cluster/demo '{spec: {paused: true}}'"),
		{Kind: trace.KindFault, Actor: "provider", Verb: "error"}, refusal, refusal,
		note("> advance 1m"), note("not judged: provider reports no reconciles"),
	}))
	met.add(metIn([]trace.Event{
		start("provider"), start("capi"), refusal, note("> terminate capi"),
		{Kind: trace.KindARM, Actor: "provider", ARM: &trace.ARM{Status: 400, ReplyBody: []byte(`{"code":"OfAKS"}`)}},
		{Kind: trace.KindFault, Verb: "watch-break"}, {Kind: trace.KindWatch, Actor: "capi", Verb: "CLOSED"},
	}))

	var got strings.Builder
	met.write(func(format string, args ...any) { fmt.Fprintf(&got, format+"\n", args...) })
	want := "WHO\tMET\tWHAT (IN HOW MANY RUNS)\n" +
		"all\tactions\tpatch cluster spec.paused (1), terminate capi (1)\n" +
		"provider\tfaults\terror (1)\n" +
		"provider\tAzure errors\t409 Busy (2), 400 OfAKS (1)\n" +
		"capi\tfaults\twatch-break (1)\n" +
		"met no fault and no Azure error: aso\n" +
		"not judged: provider reports no reconciles (1 run)\n\n"
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}
