package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios/internal/invariant"
	"github.com/azsim/azsim/scenarios/internal/invariant/general"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/scaler"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// userName is the caller that a script's own requests come from.
const userName = "user"

// restLimit is how long the world has to come to rest once faults stop. Work
// queues back off for up to 1000s, and a recovery may need two such turns.
const restLimit = time.Hour

// Options describe one run. scenarios.Options describes the fields.
type Options struct {
	Seed                   uint64
	Defects                []defect.Name
	Settings               []string
	Observe                func(trace.Event)
	Logs                   bool
	Real                   *harness.RealAzure
	Subscription, Location string
	Invariants             func(*harness.World) []harness.Invariant
	WithoutInvariants      []string
}

// Outcome is what came of a run.
type Outcome struct {
	*harness.Result
	Defects  []defect.Name
	Line     Line
	Pending  []string
	Machines []view.Machine
	Skipped  string

	end *general.End
}

// Run is the state of one run, which actions work on.
type Run struct {
	World *harness.World
	// Kube is the management cluster in use.
	Kube    *harness.Cluster
	Azure   *inventory.Inventory
	View    *view.View
	Defects defect.Set

	engine   *Engine
	options  Options
	settings settings
	explored bool
	bare     bool
	programs []string // the names of the script's programs

	ownKinds      map[schema.GroupKind]bool
	installations []installation // to be repeated in another management cluster

	line     Line
	output   *strings.Builder  // nil unless someone is at a prompt
	applied  map[string][]byte // what each object's manifest last said
	marks    map[string]int    // the length of the trace at each
	faults   []*namedFault
	scaler   *scaler.Scaler // nil until started
	move     *move
	features map[feature]bool // those that manifests have needed so far
	machines []view.Machine   // when last all were ready
	end      *general.End     // nil unless a twin line has taken it

	// azureRead says that this line has looked at Azure. It must see what the
	// line before it did; while it waits, polling is soon enough.
	azureRead bool
}

// Run runs a program, and then requires the world to come to rest.
func (e *Engine) Run(ctx context.Context, p *Program, options Options) *Outcome {
	if why := p.Skipped(!e.bundled); why != "" {
		return &Outcome{Result: &harness.Result{Seed: options.Seed}, Skipped: why}
	}
	outcome := e.runScript(ctx, p, options)
	if outcome.end != nil && outcome.Violation == nil && outcome.Err == nil &&
		!slices.Contains(options.WithoutInvariants, general.TwinInvariant) {
		return e.compareWithTwin(ctx, p, options, outcome)
	}
	return outcome
}

func (e *Engine) runScript(ctx context.Context, p *Program, options Options) *Outcome {
	return e.run(ctx, p, options, func(r *Run) error {
		for _, step := range p.steps {
			err := r.do(step)
			if errors.Is(err, errStop) {
				return nil
			}
			if err != nil && r.excused(err) {
				r.World.Note("the added faults have upset the script, so it ends here: %v", err)
				break
			}
			if err != nil {
				return err
			}
		}
		r.line = Line{}
		return r.rest()
	})
}

func (e *Engine) run(ctx context.Context, p *Program, options Options, main func(*Run) error) *Outcome {
	defects := slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Defects, options.Defects))))
	r := &Run{engine: e, options: options, explored: p.explored, applied: map[string][]byte{}, marks: map[string]int{}}
	r.bare, r.programs, r.ownKinds = p.Bare, p.Programs, map[schema.GroupKind]bool{}
	servers, err := e.harnessFor(p)
	if err := cmp.Or(err, r.configure(p, defects)); err != nil {
		return &Outcome{Result: &harness.Result{Seed: options.Seed, Err: err}}
	}

	// After a hang the script is stuck for good, and never sends.
	ended := make(chan Outcome, 1)
	result := servers.Run(ctx, harness.Options{
		Seed: options.Seed, Azure: r.settings.azure, Real: options.Real, Observe: options.Observe, Logs: options.Logs,
		WithoutInvariants: invariant.CurrentNames(options.WithoutInvariants...),
	}, func(w *harness.World) error {
		if options.Invariants != nil {
			w.Check(options.Invariants(w)...)
		}
		if err := r.populate(w); err != nil {
			return err
		}
		if err := p.tolerate(w); err != nil {
			return err
		}
		err := main(r)
		ended <- r.outcome(err != nil)
		return err
	})

	var outcome Outcome
	if len(ended) > 0 {
		outcome = <-ended
	}
	outcome.Result, outcome.Defects = result, defects
	// Some mistakes in a manifest show only to an API server.
	if result.Violation != nil && input.IsError(result.Violation.Cause) {
		result.Violation, result.Err = nil, result.Violation.Cause
	}
	return &outcome
}

func (r *Run) configure(p *Program, defects []defect.Name) error {
	if line := p.NeedsFake; line != nil && r.options.Real != nil {
		return input.Errorf(line.File, line.Number, "%q needs the fake Azure", line.Text)
	}
	names := make([]string, len(defects))
	for i, name := range defects {
		names[i] = string(name)
	}
	var err error
	if r.Defects, err = defect.Parse(names...); err != nil {
		return &input.Error{Cause: err}
	}
	for _, change := range p.settings {
		change(&r.settings)
	}
	for _, word := range r.options.Settings {
		change, _, err := parseSetting(word)
		if err != nil {
			return &input.Error{Cause: err}
		}
		change(&r.settings)
	}
	return nil
}

func (r *Run) outcome(failed bool) Outcome {
	outcome := Outcome{Machines: r.machines, end: r.end}
	if machines := r.View.Machines(); len(machines) > 0 {
		outcome.Machines = machines
	}
	if failed {
		outcome.Line, outcome.Pending = r.line, r.pending()
	}
	return outcome
}

// do runs one step.
func (r *Run) do(s step) error {
	r.line, r.azureRead = s.line, false
	r.World.Note("> %s", s.line.Text)
	err := s.run(r)
	if errors.Is(err, harness.ErrTimeout) && len(r.down()) > 0 {
		err = fmt.Errorf("%w (down: %s)", err, strings.Join(r.down(), ", "))
	}
	// No time passes, but the trace and the invariants catch up with the step, so
	// that the line is blamed for what it broke and the next sees what it did.
	return cmp.Or(r.World.Advance(0), err)
}

// endsRun reports whether err is more than the failure of one command.
func (r *Run) endsRun(err error) bool {
	return r.World.Context().Err() != nil || errors.Is(err, errStop)
}

// excused reports whether the faults that exploration added may be to blame for err.
func (r *Run) excused(err error) bool {
	_, required := errors.AsType[unmetRequirement](err)
	return r.explored && !required && !r.endsRun(err) && !input.IsError(err)
}

// user returns the client with which the script writes to a cluster.
func (r *Run) user(cluster *harness.Cluster) client.Client {
	return r.World.Actor(userName).Client(cluster)
}

// print shows text to whoever is at the prompt, or else puts it in the trace.
func (r *Run) print(text string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \n"); r.output != nil {
			r.output.WriteString(line + "\n")
		} else {
			r.World.Note("%s", line)
		}
	}
}
