package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/scenarios/internal/inventory"
)

// table is a heading and rows, each with tabs between its cells.
type table []string

func (t *table) add(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = cmp.Or(strings.Join(strings.Fields(fmt.Sprint(cell)), " "), "-")
	}
	*t = append(*t, strings.Join(texts, "\t"))
}

func (t table) String() string {
	if len(t) == 1 {
		return "none"
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(columns, strings.Join(t, "\n")) // a Builder never fails
	_ = columns.Flush()
	return text.String()
}

var tables = map[string]func(*Run) table{
	"instances":  (*Run).instanceTable,
	"operations": (*Run).operationTable,
	"buckets":    (*Run).bucketTable,
	"requests":   (*Run).requestTable,
	"faults":     (*Run).faultTable,
	"processes":  (*Run).processTable,
	"pending":    func(r *Run) table { return append(table{"PENDING"}, r.pending()...) },
}

func tableWords() []string { return slices.Sorted(maps.Keys(tables)) }

func parseShow(c *checker, a *arguments) (action, error) {
	if word := a.oneOf(tableWords()...); word != "" {
		if word == "operations" || word == "buckets" {
			c.needsFake()
		}
		return func(r *Run) error {
			r.print(tables[word](r).String())
			return nil
		}, nil
	}
	as := a.option("as", "table")
	if as != "table" && as != "yaml" {
		a.failf("as=%.20s: want table or yaml", as)
	}
	var selected interface {
		documents(*Run, bool) ([]document, error)
		table(*Run) (table, error)
	}
	switch {
	case a.oneOf("azure") == "":
		selected = a.objects()
	case slices.ContainsFunc(a.words, func(word string) bool { return !optionWord.MatchString(word) }):
		selected = a.resources()
	default:
		selected = resources{group: a.pattern("group"), filter: filter{first: math.MaxInt}}
	}
	return func(r *Run) error {
		if as == "yaml" {
			return r.printDocuments(selected.documents(r, true))
		}
		t, err := selected.table(r)
		if err == nil {
			r.print(t.String())
		}
		return err
	}, nil
}

func (r *Run) printDocuments(found []document, err error) error {
	if err == nil && len(found) == 0 {
		return errNoMatch
	}
	run := report.Run{Trace: r.World.Trace()}
	for i, d := range found {
		if metadata, ok := d.fields["metadata"].(map[string]any); ok {
			delete(metadata, "managedFields")
		}
		text, err := json.Marshal(d.fields)
		if err != nil {
			return err
		}
		if text, err = yaml.JSONToYAML(run.RedactJSON(text)); err != nil {
			return err
		}
		if i > 0 {
			r.print("---")
		}
		r.print(string(text))
	}
	return err
}

// objectColumns are shown for any kind that has the field, first path first.
var objectColumns = []struct {
	heading string
	paths   []string
}{
	{"PHASE", []string{"status.phase"}},
	{"STATE", []string{"status.provisioningState", "status.vmState"}},
	{"READY", []string{"status.ready", `status.conditions.#(type=="Ready").status`, `status.conditions.#(type=="Available").status`}},
	{"DESIRED", []string{"spec.replicas"}},
	{"CURRENT", []string{"status.replicas"}},
	{"READY-REPLICAS", []string{"status.readyReplicas"}},
	{"NODE", []string{"status.nodeRef.name"}},
	{"FUTURE", []string{"status.longRunningOperationStates.0.type"}},
	{"POLICY", []string{`metadata.annotations.serviceoperator\.azure\.com/reconcile-policy`}},
	{"DELETED", []string{"metadata.deletionTimestamp"}},
}

func (selected objects) table(r *Run) (table, error) {
	found, err := r.findObjects(selected)
	if err != nil {
		return nil, err
	}
	rows, stored := [][]any{{"NAME"}}, make([][]byte, len(found))
	for i, o := range found {
		if stored[i], err = o.MarshalJSON(); err != nil {
			return nil, err
		}
		rows = append(rows, []any{o.GetName()})
	}
	for _, column := range objectColumns {
		cells := make([]string, len(found))
		for i := range found {
			for _, path := range column.paths {
				cells[i] = cmp.Or(cells[i], gjson.GetBytes(stored[i], path).String())
			}
		}
		if cmp.Or(cells...) != "" {
			for i, cell := range append([]string{column.heading}, cells...) {
				rows[i] = append(rows[i], cell)
			}
		}
	}
	var t table
	for _, row := range rows {
		t.add(row...)
	}
	return t, nil
}

func (selected resources) table(r *Run) (table, error) {
	found, err := r.findAzure(selected)
	t := table{"GROUP\tRESOURCE\tSTATE\tCREATOR"}
	for _, resource := range found {
		t.add(resource.Group, pathOf(resource.Type, resource.Name), resource.ProvisioningState, resource.Creator)
	}
	return t, err
}

func (r *Run) instanceTable() table {
	t := table{"INSTANCE\tSTATE\tPOWER\tSIZE\tZONE"}
	for _, resource := range r.Azure.Resources() {
		if inventory.IsMachine(resource.Type) {
			t.add(resource.Name, resource.ProvisioningState, resource.PowerState, resource.Size, resource.Zone)
		}
	}
	return t
}

func (r *Run) operationTable() table {
	t := table{"METHOD\tRESOURCE\tACTION\tCALLER\tAGE\tHELD"}
	for _, op := range r.Azure.Operations() {
		t.add(op.Method, pathOf(op.Type, op.Name), op.Action, op.Caller, time.Since(op.Started).Round(time.Second), op.Held)
	}
	return t
}

func (r *Run) bucketTable() table {
	t := table{"BUCKET\tSCOPE\tCALLER\tREMAINING\tCAPACITY"}
	for _, bucket := range r.World.Azure().Buckets() {
		scope := "subscription"
		if resource, ok := fakearm.ParseID(bucket.Scope); ok && resource.Group != "" {
			scope = pathOf(resource.Type, resource.Name)
		}
		t.add(bucket.Name, scope, bucket.Caller, bucket.Remaining, bucket.Capacity)
	}
	return t
}

// requestTable shows the latest requests to Azure.
func (r *Run) requestTable() table {
	const latest = 20
	requests := slices.DeleteFunc(slices.Clone(r.World.Trace()), func(e trace.Event) bool { return e.Kind != trace.KindARM })
	t := table{"TIME\tCALLER\tMETHOD\tTARGET\tSTATUS"}
	for _, e := range requests[max(len(requests)-latest, 0):] {
		t.add(format.Clock(e.At), e.Actor, e.Verb, e.Target(), e.Outcome)
	}
	return t
}

func (r *Run) faultTable() table {
	t := table{"NAME\tHITS\tCLEARED\tFAULT"}
	for _, fault := range r.faults {
		t.add(fault.name, fault.Hits(), fault.cleared, fault.Fault())
	}
	return t
}

func (r *Run) processTable() table {
	t := table{"PROCESS\tRUNNING"}
	for _, name := range r.World.Processes() {
		t.add(name, r.World.Running(name))
	}
	return t
}
