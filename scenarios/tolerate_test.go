package scenarios_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios"
)

func TestAToleratedFailureHidesNoOther(t *testing.T) {
	options := scenarios.Options{Invariants: func(*harness.World) []harness.Invariant {
		return []harness.Invariant{
			{Name: "no-writes", Step: func(e trace.Event) error {
				if e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.ResourceCreated {
					return errors.New("wrote " + e.Azure.Name)
				}
				return nil
			}},
			{Name: "tidy", AtRest: func() error { return errors.New("something is left") }},
		}
	}}
	runAfter := func(header string) *scenarios.Result {
		const commands = `
world bare
repeat 2 outside put resourceGroups/known-{n} '{location: eastus}'
outside put resourceGroups/other '{location: eastus}'`
		return embedded(t).Run(t.Context(), parse(t, header+commands, nil), options)
	}

	g := NewWithT(t)
	g.Expect(runAfter("").Violation).To(MatchError("no-writes: wrote known-1"))
	g.Expect(runAfter("tolerate no-writes 'wrote known'").Violation).To(MatchError("no-writes: wrote other"))
	g.Expect(runAfter("tolerate no-writes").Violation).To(HaveField("Invariant", "tidy"))

	result := runAfter("tolerate no-writes\ntolerate tidy left")
	g.Expect(result.Violation).To(BeNil())
	g.Expect(result.Report().Gaps()).To(HaveExactElements("tolerated no-writes: wrote known-1", "tolerated tidy: something is left"))

	g.Expect(runAfter("tolerate no-write").Err).To(MatchError(MatchRegexp(`^test.txtar:1: .* did you mean "no-writes"`)))
}

func TestAProgramWhosePanicIsToleratedStartsAgain(t *testing.T) {
	const script = "world bare\ntolerate no-panic 'nil map'\nprogram trial " + trial + " -- panic\nadvance 1m\nstop"
	result := runText(t, script)
	g := NewWithT(t)
	g.Expect(linesOf(t, result, trace.KindProcess)).To(ContainElements(
		HavePrefix("trial start"), HavePrefix("trial exit"), HavePrefix("trial start"),
	))
	g.Expect(result.Report().Gaps()).To(ConsistOf("tolerated no-panic: trial panicked: assignment to entry in nil map"))
}
