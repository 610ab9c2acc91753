package report

import (
	"encoding/json"
	"io"

	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/trace"
)

// The version rises when a field is removed or changes its meaning.
const (
	traceFormat  = "azsim-trace"
	traceVersion = 1
)

type traceHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Record
	Defects []string `json:"defects,omitempty"`
}

type traceLine struct {
	Step    int        `json:"step"`
	Seconds float64    `json:"seconds"`
	Kind    trace.Kind `json:"kind"`
	Actor   string     `json:"actor,omitempty"`
	Cluster string     `json:"cluster,omitempty"`
	Verb    string     `json:"verb,omitempty"`
	Object  string     `json:"object,omitempty"`
	Outcome string     `json:"outcome,omitempty"`
	describe.Particulars
}

// WriteTrace writes the run as JSON Lines: a header, then one line an event.
func (r *Run) WriteTrace(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	header := traceHeader{Format: traceFormat, Version: traceVersion, Record: r.Record(), Defects: r.Defects}
	if err := encoder.Encode(header); err != nil {
		return err
	}
	redactor, links := describe.Redactor(r.Trace), describe.Link(r.Trace)
	for i := range r.Trace {
		e := links.Event(i)
		line := traceLine{
			Step: e.Step, Seconds: float64(e.At) / 1e9, Kind: e.Kind,
			Actor: e.Actor, Cluster: e.Cluster, Verb: e.Verb, Object: e.Object, Outcome: e.Outcome,
			Particulars: describe.ParticularsOf(e, redactor),
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
