package workload

import (
	"fmt"
	"slices"
)

// A recipe draws a fault of one kind. The fault stands just before an action, and
// selects by counting from there, so it hits what that action causes, error paths
// included, whatever those requests turn out to be. Every fault is bounded in
// count or in time.
type recipe struct {
	kind   string
	weight int
	// draw returns the words after the kind.
	draw func(g *generator) string
}

var recipes = []recipe{
	{"throttle", 3, func(g *generator) string { return g.requests() + " retry-after=" + g.seconds(5, 20, 60) }},
	{"error", 4, func(g *generator) string {
		if g.oneIn(4) { // what a lock on the resource group looks like
			return fmt.Sprintf("%s %s status=409 code=ScopeLocked for=%s", oneOf(g, "PUT", "DELETE"), g.caller(), g.seconds(60, 180))
		}
		return fmt.Sprintf("%s status=%d", g.requests(), oneOf(g, 500, 502, 503, 504))
	}},
	{"lost-reply", 3, func(g *generator) string { return g.writes() }},
	{"latency", 1, func(g *generator) string { return g.requests() + " delay=" + g.seconds(1, 3, 10, 45) }},
	{"hold-request", 2, func(g *generator) string { return g.writes() + " for=" + g.seconds(30, 90, 180) }},
	{"hold", 1, func(g *generator) string { return g.operations() + " for=" + g.seconds(90, 180) }},
	{"slow", 2, func(g *generator) string { return g.operations() + " delay=" + g.seconds(20, 60, 180) }},
	{"stuck", 1, func(g *generator) string { return g.operations() + " for=" + g.seconds(90, 180) }},
	{"fail", 8, func(g *generator) string {
		return g.operations() + oneOf(g, "", "", " instances=1", " code=AllocationFailed")
	}},
	{"preempt", 2, func(g *generator) string { return g.operations() }},
	{"stale", 2, func(g *generator) string {
		return fmt.Sprintf("%s %s delay=%s", g.caller(), g.burst(4), g.seconds(5, 20, 45))
	}},
	{"shuffle", 2, func(g *generator) string { return g.caller() + " count=100" }},
	{"tag", 3, func(g *generator) string {
		return fmt.Sprintf("%s tags=policy%d:audited", g.resource(), g.IntN(100))
	}},
	{"delete", 2, func(g *generator) string { return g.resource() }},
	{"evict", 1, func(g *generator) string { return fmt.Sprintf("GET %s nth=%d", g.caller(), g.between(1, 4)) }},

	{"kube-error", 3, func(g *generator) string {
		return fmt.Sprintf("%s %s %s status=%d", g.kubeVerb(), g.caller(), g.burst(4), oneOf(g, 500, 503, 504))
	}},
	{"kube-lost-reply", 2, func(g *generator) string { return g.kubeVerb() + " " + g.caller() + " " + g.burst(4) }},
	{"kube-hold", 1, func(g *generator) string {
		return fmt.Sprintf("%s %s nth=%d for=%s", g.kubeVerb(), g.caller(), g.between(1, 4), g.seconds(20, 90))
	}},
	{"watch-lag", 3, func(g *generator) string {
		return fmt.Sprintf("%s delay=%s for=%s", g.caller(), g.seconds(1, 5, 15, 40), g.seconds(60, 180))
	}},
	{"watch-break", 1, func(g *generator) string { return g.caller() + " after=" + g.seconds(1, 5, 30) }},

	{"crash", 2, func(g *generator) string { return g.crash() + " after=" + g.seconds(1, 3, 10, 30, 90) }},
	{"crash-before", 2, func(g *generator) string { return fmt.Sprint(g.crash(), " nth=", g.between(1, 6)) }},
	{"crash-after", 3, func(g *generator) string { return fmt.Sprint(g.crash(), " nth=", g.between(1, 6)) }},
}

// chooseFaults picks the seed's kinds from those wanted. One seed in eight has none.
func (g *generator) chooseFaults(wanted []string) {
	unused := slices.DeleteFunc(slices.Clone(recipes), func(r recipe) bool {
		return len(wanted) > 0 && !slices.Contains(wanted, r.kind)
	})
	if g.oneIn(8) {
		return
	}
	for range min(g.between(1, 5), len(unused)) {
		chosen := weighted(g, unused, func(r recipe) int { return r.weight })
		g.faults = append(g.faults, chosen)
		unused = slices.DeleteFunc(unused, func(r recipe) bool { return r.kind == chosen.kind })
	}
}

// maybeFault adds no fault, one or two.
func (g *generator) maybeFault() {
	for range min(oneOf(g, 0, 0, 1, 1, 1, 2), len(g.faults)) {
		r := weighted(g, g.faults, func(r recipe) int { return r.weight })
		g.add("fault %s %s", r.kind, r.draw(g))
	}
}

func (g *generator) caller() string { return "caller=" + oneOf(g, g.processes...) }

// burst hits one match or a few in a row. It favours the first, which is where a
// controller decides what to do.
func (g *generator) burst(latest int) string {
	return fmt.Sprintf("nth=%d count=%d", oneOf(g, 1, g.between(1, latest)), oneOf(g, 1, 1, 2, 4))
}

// target names a type of resource half the time, if any are known.
func (g *generator) target() string {
	if len(g.traffic) == 0 || g.oneIn(2) {
		return ""
	}
	return oneOf(g, g.traffic...)
}

func (g *generator) requests() string {
	switch g.IntN(5) {
	case 0: // an outage
		return g.caller() + " for=" + g.seconds(20, 60, 150)
	case 1:
		return "GET operations " + g.caller() + " " + g.burst(3)
	case 2:
		return g.writes()
	default:
		return "GET " + g.target() + " " + g.caller() + " " + g.burst(6)
	}
}

func (g *generator) writes() string {
	return oneOf(g, "PUT", "PUT", "PUT", "DELETE", "DELETE", "PATCH") + " " + g.caller() + " " + g.burst(3)
}

// operations names no caller, since an operation is rare enough to be hit whoever starts it.
func (g *generator) operations() string {
	return fmt.Sprintf("nth=%d count=%d", oneOf(g, 1, 1, 1, g.between(2, 8)), oneOf(g, 1, 1, 2))
}

// resource selects a request after which someone else changes what it named: at
// once, so between a read and its write, or about when an operation ends.
func (g *generator) resource() string {
	request := oneOf(g, "GET "+g.target()+" "+g.caller(), "PUT "+g.caller())
	return fmt.Sprintf("%s nth=%d %s", request, g.between(1, 3), oneOf(g, "", "", "delay="+g.seconds(5, 20, 60, 120)))
}

func (g *generator) kubeVerb() string {
	return oneOf(g, "patch", "patch", "update", "update", "create", "delete")
}

func (g *generator) crash() string {
	return oneOf(g, g.processes...) + " delay=" + g.seconds(1, 10, 60)
}
