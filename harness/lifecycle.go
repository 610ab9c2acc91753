package harness

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

// userName is the actor of the test or script itself.
const userName = "user"

// restartDelay is a kubelet's first backoff.
const restartDelay = 10 * time.Second

// processName is what a user agent and a script can both carry.
var processName = regexp.MustCompile(`^[\w][\w.-]*$`)

// A program is what a process is one life of. Its fields are guarded by World.mu.
type program struct {
	name    string
	start   func(*Process) error // nil for an actor
	current *Process             // nil while it is down
	lives   int
}

// Actor returns a named caller that the test drives itself and that never
// crashes. If a process has that name, it returns the process's latest life.
func (w *World) Actor(name string) *Process {
	w.mu.Lock()
	defer w.mu.Unlock()
	prog := w.program(name)
	if prog == nil {
		prog = &program{name: name}
		w.programs = append(w.programs, prog)
		return w.newLife(prog)
	}
	return w.agents[prog.userAgent()]
}

// Start starts a process. The start function sets it up and returns; it is
// called again, with a new [Process], at each restart. What the process keeps in
// memory must therefore be made inside it.
func (w *World) Start(name string, start func(*Process) error) error {
	if !processName.MatchString(name) {
		return fmt.Errorf("process name %q: want letters, digits, dots and hyphens", name)
	}
	w.mu.Lock()
	if w.program(name) != nil {
		w.mu.Unlock()
		return fmt.Errorf("there is a process %q already", name)
	}
	prog := &program{name: name, start: start}
	w.programs = append(w.programs, prog)
	p := w.newLife(prog)
	w.mu.Unlock()

	if err := p.boot(); err != nil {
		p.end(trace.VerbExit, err.Error())
		return fmt.Errorf("starting %s: %w", name, err)
	}
	return w.yield()
}

// Crash kills a process at once. Requests that have taken effect stay so, but it
// hears no more replies. It stays down until [World.Restart].
func (w *World) Crash(name string) error {
	prog, p, err := w.findProcess(name)
	if err != nil {
		return err
	}
	if p == nil {
		return fmt.Errorf("process %q is not running", prog.name)
	}
	p.end(trace.VerbCrash, "")
	return w.yield()
}

// Restart starts a process afresh, and crashes it first if it is running.
func (w *World) Restart(name string) error {
	prog, p, err := w.findProcess(name)
	if err != nil {
		return err
	}
	if p != nil {
		if err := w.Crash(name); err != nil {
			return err
		}
	}
	w.revive(prog)
	return w.yield()
}

// Running reports whether a process of that name is up.
func (w *World) Running(name string) bool {
	_, p, _ := w.findProcess(name) // an unknown process is not running
	return p != nil
}

// Processes returns the name of every process, up or down, in the order started.
func (w *World) Processes() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var names []string
	for _, prog := range w.programs {
		if prog.start != nil {
			names = append(names, prog.name)
		}
	}
	return names
}

func (w *World) findProcess(name string) (*program, *Process, error) {
	if known := w.Processes(); !slices.Contains(known, name) {
		return nil, nil, fmt.Errorf("no process %q; there are %v", name, known)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	prog := w.program(name)
	return prog, prog.current, nil
}

// program finds a program. The caller holds w.mu.
func (w *World) program(name string) *program {
	for _, prog := range w.programs {
		if prog.name == name {
			return prog
		}
	}
	return nil
}

func (prog *program) userAgent() string { return prog.name + "/" + strconv.Itoa(prog.lives) }

// newLife makes a program's next process. The caller holds w.mu.
func (w *World) newLife(prog *program) *Process {
	prog.lives++
	p := &Process{world: w, program: prog, userAgent: prog.userAgent(), clients: map[*Cluster]client.Client{}}
	p.logger = w.newLogger(p)
	p.ctx, p.kill = context.WithCancel(logr.NewContext(w.Context(), p.logger))
	prog.current, w.agents[p.userAgent] = p, p
	return p
}

// revive starts a program that is down. If that fails it exits and is tried again.
func (w *World) revive(prog *program) {
	w.mu.Lock()
	if prog.current != nil {
		w.mu.Unlock()
		return
	}
	p := w.newLife(prog)
	w.mu.Unlock()
	if err := p.boot(); err != nil {
		p.exit(err)
	}
}

func (p *Process) boot() error {
	s := p.world.scheduler
	s.Record(trace.Event{Kind: trace.KindProcess, Actor: p.Name(), Verb: trace.VerbStart})
	s.Reseed("start " + p.Name())
	return p.program.start(p)
}

// end kills the process, and reports whether it was still alive.
func (p *Process) end(verb, detail string) bool {
	w := p.world
	w.mu.Lock()
	alive := p.program.current == p
	if alive {
		p.program.current = nil
	}
	w.mu.Unlock()
	if alive {
		w.scheduler.Record(trace.Event{Kind: trace.KindProcess, Actor: p.Name(), Verb: verb, Detail: detail})
		p.kill()
	}
	return alive
}

// exit ends a process that has given up. Any goroutine may call it.
func (p *Process) exit(reason error) {
	p.world.scheduler.Post(&scheduler.Gate{ID: "exit " + p.Name(), Life: p.ctx, Open: func() {
		if p.end(trace.VerbExit, reason.Error()) && p.program.start != nil {
			p.restartAfter(restartDelay)
		}
	}})
}

// restartAfter starts the life after p, unless someone else has by then.
func (p *Process) restartAfter(delay time.Duration) {
	w := p.world
	w.scheduler.Post(&scheduler.Gate{
		ID: "restart " + p.Name(), Life: w.Context(), Delay: scheduler.Delay{Fixed: delay, Usual: time.Millisecond},
		Open: func() {
			go func() {
				defer w.stopOnPanic()
				if w.Actor(p.Name()) == p {
					w.revive(p.program)
				}
			}()
		},
	})
}
