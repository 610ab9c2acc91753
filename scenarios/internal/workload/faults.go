package workload

import (
	"fmt"
	"slices"
	"strings"
)

// A recipe draws a fault of one kind. The fault stands just before an action, and
// selects by counting from there, so it hits what that action causes, error paths
// included, whatever those requests turn out to be. It lasts until the episode ends.
type recipe struct {
	kind string
	// weight is how likely a seed is to use the kind, and an action to meet it.
	weight int
	// draw returns the words after the kind.
	draw func(g *generator) string
}

var recipes = []recipe{
	{"throttle", 4, func(g *generator) string { return g.requests() + " retry-after=" + g.seconds(5, 20, 60) }},
	{"error", 6, func(g *generator) string {
		return fmt.Sprintf("%s status=%d", g.requests(), oneOf(g, 500, 500, 502, 503, 504, 409, 403))
	}},
	{"lost-reply", 4, func(g *generator) string { return g.writes() }},
	{"latency", 2, func(g *generator) string { return g.requests() + " delay=" + g.seconds(1, 3, 10, 45) }},
	{"hold-request", 2, func(g *generator) string {
		return fmt.Sprintf("WRITE %s nth=%d for=%s", g.caller(), g.nth(3), g.seconds(30, 90, 180))
	}},
	{"hold", 2, func(g *generator) string { return g.operations() + " for=" + g.seconds(90, 180) }},
	{"slow", 2, func(g *generator) string { return g.operations() + " delay=" + g.seconds(20, 60, 180) }},
	{"stuck", 2, func(g *generator) string { return g.operations() }},
	{"fail", 12, func(g *generator) string {
		return oneOf(g, "", "", "", "instances=1 ", "PUT code=AllocationFailed ", "PUT code=VMExtensionProvisioningError ") + g.operations()
	}},
	{"preempt", 2, func(g *generator) string { return g.operations() }},
	{"stale", 3, func(g *generator) string {
		return fmt.Sprintf("%s %s delay=%s", g.caller(), g.burst(4), g.seconds(5, 20, 45))
	}},

	{"tag", 3, func(g *generator) string {
		return fmt.Sprintf("%s tags=policy%d:audited", g.harmlessChange(), g.IntN(100))
	}},
	{"edit", 3, (*generator).harmlessChange},
	{"delete", 3, (*generator).change},
	{"stop", 3, (*generator).change},
	{"lock", 2, (*generator).lock},
	{"lock-read-only", 2, (*generator).lock},

	{"kube-error", 4, func(g *generator) string {
		return fmt.Sprintf("%s %s %s status=%d", g.kubeVerb(), g.kubeCaller(), g.burst(4), oneOf(g, 500, 503, 504, 409))
	}},
	{"kube-lost-reply", 3, func(g *generator) string { return g.kubeVerb() + " " + g.kubeCaller() + " " + g.burst(4) }},
	{"kube-hold", 2, func(g *generator) string {
		return fmt.Sprintf("%s %s nth=%d for=%s", g.kubeVerb(), g.kubeCaller(), g.nth(4), g.seconds(20, 90))
	}},
	{"watch-lag", 3, func(g *generator) string {
		return fmt.Sprintf("%s delay=%s for=%s", g.kubeCaller(), g.seconds(1, 5, 15, 40), g.seconds(60, 180))
	}},
	{"watch-break", 2, func(g *generator) string { return g.kubeCaller() + " after=" + g.seconds(1, 5, 30) }},

	{"crash", 2, func(g *generator) string { return g.crash() + " after=" + g.seconds(1, 3, 10, 30, 90) }},
	{"crash-before", 2, func(g *generator) string { return fmt.Sprint(g.crash(), " nth=", g.between(1, 6)) }},
	{"crash-after", 3, func(g *generator) string { return fmt.Sprint(g.crash(), " nth=", g.between(1, 6)) }},
}

// quirks are what Azure does only sometimes. They hold nothing up and count only the
// requests that they alter, so a seed that has one has it throughout. Weight is in how
// many seeds of ten.
var quirks = []recipe{
	{"shuffle", 2, func(*generator) string { return "" }},
	{"short-page", 2, func(*generator) string { return "" }},
	{"empty-page", 1, func(*generator) string { return "share=0.5" }},
	{"reuse-ids", 3, func(*generator) string { return "" }},
	{"capacity-lag", 2, func(g *generator) string { return oneOf(g, "", "", "delay=10s") }},
	{"preempt-deletion", 6, func(*generator) string { return "count=2" }},
	{"evict", 2, func(g *generator) string { return fmt.Sprintf("GET %s action= nth=%d", g.target(), g.nth(3)) }},
}

// chooseFaults picks the seed's kinds from those wanted. One seed in twelve has none.
func (g *generator) chooseFaults(wanted []string) {
	isUnwanted := func(r recipe) bool { return len(wanted) > 0 && !slices.Contains(wanted, r.kind) }
	if g.allows = func(string) bool { return false }; g.oneIn(12) {
		return
	}
	unused := slices.DeleteFunc(slices.Clone(recipes), isUnwanted)
	for range min(g.between(2, 6), len(unused)) {
		chosen := weighted(g, unused, func(r recipe) int { return r.weight })
		g.faults = append(g.faults, chosen)
		unused = slices.DeleteFunc(unused, func(r recipe) bool { return r.kind == chosen.kind })
	}
	for _, r := range quirks {
		if !isUnwanted(r) && (len(g.faults) == 0 || g.IntN(10) < r.weight) {
			g.quirks = append(g.quirks, r)
		}
	}
	g.allows = func(kind string) bool { return !isUnwanted(recipe{kind: kind}) }
}

// maybeFault adds no fault, one or two. An episode has one of a kind: more would leave little that succeeds.
func (g *generator) maybeFault() {
	for range min(oneOf(g, 0, 1, 1, 2), len(g.faults)) {
		r := weighted(g, g.faults, func(r recipe) int { return r.weight })
		if !slices.Contains(g.standing, r.kind) {
			g.standing = append(g.standing, r.kind)
			g.add("fault %s %s", r.kind, r.draw(g))
		}
	}
}

// maybeSweep at times has Azure refuse every different request once. It is for when
// much is made or deleted, and so nearly every error path can be taken in one run.
func (g *generator) maybeSweep() {
	if g.allows("error") && g.oneIn(5) {
		g.add("fault error nth=1 per=request")
	}
}

func (g *generator) addQuirks() {
	for _, r := range g.quirks {
		g.add("fault %s %s", r.kind, r.draw(g))
	}
}

func (g *generator) azureClient() string {
	return oneOf(g, slices.Concat(g.processes, g.azureClients)...)
}
func (g *generator) caller() string     { return "caller=" + g.azureClient() }
func (g *generator) kubeCaller() string { return "caller=" + oneOf(g, g.processes...) }

// nth favours the first match, which is where a controller decides what to do.
func (g *generator) nth(latest int) int { return oneOf(g, 1, g.between(1, latest)) }

// burst hits one match, a few in a row, or one of each different request.
func (g *generator) burst(latest int) string {
	if g.oneIn(3) {
		return fmt.Sprintf("nth=%d per=request", g.nth(2))
	}
	return fmt.Sprintf("nth=%d count=%d", g.nth(latest), oneOf(g, 1, 1, 2, 4))
}

// target names a type of resource, if any are known.
func (g *generator) target() string {
	if len(g.traffic) == 0 {
		return ""
	}
	return oneOf(g, g.traffic...)
}

// topLevelTarget names a known type that is no other's child.
func (g *generator) topLevelTarget() string {
	target, _, _ := strings.Cut(g.target(), "/")
	return target
}

func (g *generator) requests() string {
	switch g.IntN(6) {
	case 0: // an outage
		return g.caller() + " for=" + g.seconds(20, 60, 150)
	case 1:
		return "GET operations " + g.caller() + " " + g.burst(3)
	case 2, 3:
		return g.writes()
	default:
		return "GET " + g.caller() + " " + g.burst(6)
	}
}

func (g *generator) writes() string { return "WRITE " + g.caller() + " " + g.burst(3) }

// operations names no caller, since an operation is rare enough to be hit whoever starts it.
func (g *generator) operations() string {
	if g.oneIn(4) {
		return "nth=1 per=request"
	}
	return fmt.Sprintf("nth=%d count=%d", oneOf(g, 1, g.nth(4)), oneOf(g, 1, 1, 2))
}

// change selects a request after which someone else changes what it named: between
// a read and its write, inside an operation, or as that ends.
func (g *generator) change() string {
	switch g.IntN(4) {
	case 0:
		return fmt.Sprintf("PUT %s nth=%d at=end", g.mostly(g.target()), g.nth(2))
	case 1:
		return fmt.Sprintf("PUT %s nth=%d delay=%s", g.mostly(g.target()), g.nth(2), g.seconds(1, 5, 20, 60))
	default:
		return fmt.Sprintf("GET %s action= nth=%d", g.mostly(g.target()), g.nth(4))
	}
}

// harmlessChange is for a change that every resource can take in one run.
func (g *generator) harmlessChange() string {
	if g.oneIn(3) {
		return fmt.Sprintf("GET action= nth=%d per=request", g.nth(2))
	}
	return g.change()
}

func (g *generator) lock() string {
	return fmt.Sprintf("GET %s action= nth=1 for=%s", g.mostly(g.target()), g.seconds(60, 180))
}

func (g *generator) kubeVerb() string {
	return oneOf(g, "patch", "patch", "patch", "update", "create", "delete", "get")
}

func (g *generator) crash() string {
	return g.azureClient() + " delay=" + g.seconds(1, 10, 60)
}
