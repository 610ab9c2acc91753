package describe

import (
	"slices"
	"strings"

	"github.com/azsim/azsim/harness/internal/rbac"
	"github.com/azsim/azsim/harness/trace"
)

// LackingRules names, once each and in the order met, the RBAC rules for lack of
// which requests were refused.
func LackingRules(events []trace.Event) (lines []string) {
	for _, e := range events {
		if e.Kind != trace.KindKube || !strings.HasPrefix(e.Detail, rbac.LackPrefix) {
			continue
		}
		for lack := range strings.SplitSeq(e.Detail, "\n") {
			if line := e.Actor + " " + lack; !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
