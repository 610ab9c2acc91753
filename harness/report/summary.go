package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
)

// Headline gives the verdict in one line.
func (r *Run) Headline() string {
	switch {
	case r.Skipped != "":
		return fmt.Sprintf("SKIP %s: %s", r.Scenario, r.Skipped)
	case r.Failure != nil:
		return fmt.Sprintf("FAIL %s (seed %d): %s, after %s", r.Scenario, r.Seed, r.Failure.Invariant, format.Span(r.Virtual))
	case r.RealAzure:
		return fmt.Sprintf("PASS %s: %s on the wall clock", r.Scenario, format.Span(r.Wall))
	default:
		return fmt.Sprintf("PASS %s (seed %d): %s of virtual time in %s, digest %s",
			r.Scenario, r.Seed, format.Span(r.Virtual), format.Span(r.Wall), r.Digest)
	}
}

// Gaps has a sentence for each thing that the run asked for and the simulation
// lacks: what the fake Azure does not model, and each host that was refused. A
// verdict says nothing about those, nor about the tolerated failures, which are listed too.
func (r *Run) Gaps() []string {
	var gaps []string
	for _, e := range r.Trace {
		if e.Kind == trace.KindAzure && e.Azure != nil && e.Azure.Gap != "" {
			gaps = append(gaps, format.Printable(e.Azure.String()))
		}
		if e.Kind == trace.KindNote && e.Verb == trace.VerbTolerate {
			gaps = append(gaps, format.Printable(e.Detail))
		}
	}
	hosts := refusedHosts(r.Trace)
	for _, host := range slices.Sorted(maps.Keys(hosts)) {
		gaps = append(gaps, "refused, because the host is no part of the run: "+format.Printable(host)+repeated(hosts[host]))
	}
	return gaps
}

// refusedHosts is nil if there are none.
func refusedHosts(events []trace.Event) (hosts map[string]int) {
	for _, e := range events {
		if e.Kind != trace.KindRefused {
			continue
		}
		if hosts == nil {
			hosts = map[string]int{}
		}
		hosts[e.Object]++
	}
	return hosts
}

// WriteSummary writes the Machines that the run had, and what it cost.
func (r *Run) WriteSummary(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) } // Flush reports errors
	if machines := machinesOf(r.Trace); len(machines) > 0 {
		const most = 20
		row("MACHINE\tNODE\tNODE STATUS\tDELETED AT")
		for _, m := range machines[:min(len(machines), most)] {
			row("%s\t%s\t%s\t%s", m.name, cmp.Or(m.node, "-"), cmp.Or(m.ready, "never Ready"), cmp.Or(m.gone, "-"))
		}
		if len(machines) > most {
			row("and %d more", len(machines)-most)
		}
		row("")
	}
	usage := Measure(r.Trace)
	row("ARM requests\t%d%s", usage.ARMRequests, byMethod(usage.ARM))
	row("Throttled (429)\t%d", usage.Throttled)
	if usage.Reconciles == 0 { // programs report none
		row("Kubernetes\t%d requests", usage.KubeRequests)
	} else {
		row("Kubernetes\t%d requests, %d reconciles", usage.KubeRequests, usage.Reconciles)
	}
	if r.RealAzure {
		row("Wall time\t%s", format.Span(r.Wall))
		return table.Flush()
	}
	row("Virtual time\t%s, in %d steps", format.Span(r.Virtual), r.Steps)
	row("Wall time\t%s (%.0f times faster)", format.Span(r.Wall), float64(r.Virtual)/float64(max(r.Wall, 1)))
	row("Digest\t%s", r.Digest)
	return table.Flush()
}

// byMethod gives ": 40 GET, 12 PUT", the most frequent first.
func byMethod(kinds map[string]int) string {
	counts := map[string]int{}
	for kind, count := range kinds {
		method, _, _ := strings.Cut(kind, " ")
		counts[method] += count
	}
	var parts []string
	byCount := func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }
	for _, method := range slices.SortedFunc(maps.Keys(counts), byCount) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[method], method))
	}
	if len(parts) == 0 {
		return ""
	}
	return ": " + strings.Join(parts, ", ")
}

type machine struct{ name, home, node, ready, gone string }

// machinesOf lists every Machine of a run, since most are gone by its end.
func machinesOf(events []trace.Event) []*machine {
	var machines []*machine
	byName, nodesReady := map[string]*machine{}, map[string]string{}
	for _, e := range events {
		if e.Kind != trace.KindKube || e.Kube == nil {
			continue
		}
		for _, change := range e.Kube.Changes {
			switch e.Kube.Resource {
			case "nodes":
				if nodesReady[change.Name] == "" && stateOf("nodes", change.After) == "is Ready" {
					nodesReady[change.Name] = "Ready at " + format.Span(e.At)
				}
			case "machines":
				key := change.Namespace + "/" + change.Name
				if byName[key] == nil {
					byName[key] = &machine{name: format.Printable(change.Name)}
					machines = append(machines, byName[key])
				}
				m := byName[key]
				m.node = cmp.Or(format.Printable(gjson.GetBytes(change.After, "status.nodeRef.name").Str), m.node)
				// A move removes the old copy after it has made the new one.
				if change.Before == nil {
					m.home, m.gone = e.Cluster, ""
				} else if change.After == nil && m.home == e.Cluster {
					m.gone = format.Span(e.At)
				}
			}
		}
	}
	for _, m := range machines {
		m.ready = nodesReady[m.node]
	}
	for _, m := range machines {
		delete(nodesReady, m.node)
	}
	for node, ready := range nodesReady { // those of AKS pools have no Machines
		machines = append(machines, &machine{name: "-", node: format.Printable(node), ready: ready})
	}
	slices.SortStableFunc(machines, func(a, b *machine) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.node, b.node)) })
	return machines
}
