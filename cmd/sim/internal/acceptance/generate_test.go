//go:build programs

package acceptance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
)

// firstBreak tries generated workloads on the example until one breaks an invariant. It returns
// the invariants that broke on the way, that one included.
func firstBreak(t *testing.T, folder, invariant string) (broken []string) {
	t.Helper()
	const batch, most = 4, 100
	for first := 1; first <= most; first += batch {
		r := sim(t, folder, "explore", "--generate", "--with", "test/setup.txtar", "--json", "--shrink-runs", "0",
			"--seeds", fmt.Sprint(first, "..", first+batch-1))
		if r.status != 0 {
			r.exits(t, 1)
		}
		for line := range strings.Lines(r.out) {
			if name := gjson.Get(line, "violation.invariant").Str; name == invariant {
				t.Logf("seed %s: %s", gjson.Get(line, "seed"), gjson.Get(line, "violation.message"))
				return append(broken, name)
			} else if name != "" {
				broken = append(broken, name)
			}
		}
	}
	t.Fatalf("none of %d seeds broke %s; they broke %v", most, invariant, broken)
	return nil
}

func TestGeneratedWorkloadsFindTheExamplesRace(t *testing.T) {
	// The other two are the rarer bugs that fix.patch mends.
	NewWithT(t).Expect(firstBreak(t, example(t), "no-leaks")).To(HaveEach(BeElementOf("no-leaks", "no-lost-update", "retry-after")))
}

func TestGeneratedWorkloadsFindBugsSeededInTheMendedExample(t *testing.T) {
	g, folder := NewWithT(t), example(t)
	command(t, folder, "git", "apply", "fix.patch").exits(t, 0)
	sim(t, folder, "explore", "--generate", "--with", "test/setup.txtar", "--seeds", "1..8").exits(t, 0)

	file := folder + "/internal/controller/azure.go"
	mended := read(t, file)
	for _, bug := range []struct{ name, old, edited, invariant string }{
		{"a timeout is only ever raised", "0) == address.Spec", "0) >= address.Spec", "edits-reach-azure"},
		{"a failed write passes for done", "== armnetwork.ProvisioningStateSucceeded", `!= ""`, "failure-is-handled"},
	} {
		g.Expect(strings.Count(mended, bug.old)).To(Equal(1), bug.name)
		g.Expect(os.WriteFile(file, []byte(strings.Replace(mended, bug.old, bug.edited, 1)), 0o600)).To(Succeed())
		g.Expect(firstBreak(t, folder, bug.invariant)).To(ConsistOf(bug.invariant), bug.name)
	}
}
