package harness

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness/internal/pod"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

// userName is the actor of the test or script itself.
const userName = "user"

// A kubelet's back-off starts at restartDelay and doubles. A life as long as backOffReset starts it afresh.
const (
	restartDelay = 10 * time.Second
	maxBackOff   = 5 * time.Minute
	backOffReset = 10 * time.Minute
)

// processName is what a user agent and a script can both carry.
var processName = regexp.MustCompile(`^[\w][\w.-]*$`)

// A registration is what the world remembers of a process across its restarts. Its fields
// are guarded by World.mu.
type registration struct {
	name    string
	start   func(*Process) error // nil for an actor
	current *Process             // nil while it is down
	lives   int

	replica *replica      // nil unless it is a program
	backOff time.Duration // before its last restart
}

// Actor returns a named caller that the test drives itself and that never
// crashes. If a process has that name, it returns the process's latest life.
func (w *World) Actor(name string) *Process {
	w.mu.Lock()
	defer w.mu.Unlock()
	entry := w.registered(name)
	if entry == nil {
		entry = &registration{name: name}
		w.registrations = append(w.registrations, entry)
		return w.newLife(entry)
	}
	return w.agents[entry.userAgent()]
}

// Start starts a process. The start function sets it up and returns; it is
// called again, with a new [Process], at each restart. What the process keeps in
// memory must therefore be made inside it.
func (w *World) Start(name string, start func(*Process) error) error {
	p, err := w.register(&registration{name: name, start: start})
	if err != nil {
		return err
	}
	w.gateway.HasLinked.Store(true)
	if err := p.boot(); err != nil {
		p.end(trace.VerbExit, err.Error())
		return fmt.Errorf("starting %s: %w", name, err)
	}
	return w.yield()
}

// register adds a process, and returns its first life, which has not started yet.
func (w *World) register(entry *registration) (*Process, error) {
	if !processName.MatchString(entry.name) {
		return nil, fmt.Errorf("process name %q: want letters, digits, dots and hyphens", entry.name)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.registered(entry.name) != nil {
		return nil, fmt.Errorf("there is a process %q already", entry.name)
	}
	w.registrations = append(w.registrations, entry)
	return w.newLife(entry), nil
}

// Crash kills a process at once, a program by SIGKILL. Requests that have taken
// effect stay so, but it hears no more replies. It stays down until [World.Restart].
func (w *World) Crash(name string) error {
	entry, p, err := w.findProcess(name)
	if err != nil {
		return err
	}
	if p == nil {
		return fmt.Errorf("process %q is not running", entry.name)
	}
	p.end(trace.VerbCrash, "")
	return w.yield()
}

// Restart starts a process afresh, and crashes it first if it is running.
func (w *World) Restart(name string) error {
	entry, p, err := w.findProcess(name)
	if err != nil {
		return err
	}
	if p != nil {
		if err := w.Crash(name); err != nil {
			return err
		}
	}
	w.revive(entry)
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
	for _, entry := range w.registrations {
		if entry.start != nil {
			names = append(names, entry.name)
		}
	}
	return names
}

func (w *World) findProcess(name string) (*registration, *Process, error) {
	if known := w.Processes(); !slices.Contains(known, name) {
		return nil, nil, fmt.Errorf("no process %q; there are %v", name, known)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	entry := w.registered(name)
	return entry, entry.current, nil
}

// registered returns the registration of a name, or nil. The caller holds w.mu.
func (w *World) registered(name string) *registration {
	for _, entry := range w.registrations {
		if entry.name == name {
			return entry
		}
	}
	return nil
}

func (entry *registration) userAgent() string { return entry.name + "/" + strconv.Itoa(entry.lives) }

// newLife starts the next life of a name. The caller holds w.mu.
func (w *World) newLife(entry *registration) *Process {
	entry.lives++
	p := &Process{world: w, registration: entry, userAgent: entry.userAgent(), began: w.Elapsed(), clients: map[*Cluster]client.Client{}}
	p.logger = newLogger(func() *Process { return p })
	p.ctx, p.kill = context.WithCancel(logr.NewContext(context.WithValue(w.Context(), processKey{}, p), p.logger))
	entry.current, w.agents[p.userAgent] = p, p
	return p
}

// revive starts a process that is down. If that fails it exits and is tried again.
func (w *World) revive(entry *registration) {
	w.mu.Lock()
	if entry.current != nil {
		w.mu.Unlock()
		return
	}
	p := w.newLife(entry)
	w.mu.Unlock()
	if err := p.boot(); err != nil {
		p.exit(err)
	}
}

func (p *Process) boot() error {
	s := p.world.scheduler
	s.Record(trace.Event{Kind: trace.KindProcess, Actor: p.Name(), Verb: trace.VerbStart})
	s.Reseed("start " + p.Name())
	return p.registration.start(p)
}

// end kills the process, and reports whether it was still alive.
func (p *Process) end(verb, detail string) bool {
	w := p.world
	w.mu.Lock()
	alive := p.registration.current == p
	if alive {
		p.registration.current = nil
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
		if p.end(trace.VerbExit, reason.Error()) && p.registration.start != nil && !p.terminating.Load() {
			p.restartAfter(p.backOff(reason))
		}
	}})
}

// backOff returns how long a kubelet would wait before it restarts a program that
// has exited. A linked process always gets the first such wait.
func (p *Process) backOff(reason error) time.Duration {
	w, entry := p.world, p.registration
	w.mu.Lock()
	defer w.mu.Unlock()
	_, blocked := errors.AsType[*pod.Missing](reason)
	if entry.replica == nil || blocked || w.Elapsed()-p.began >= backOffReset {
		entry.backOff = 0
	}
	entry.backOff = min(max(2*entry.backOff, restartDelay), maxBackOff)
	return entry.backOff
}

// restartAfter starts the process again after a delay, unless it has been restarted by
// then.
func (p *Process) restartAfter(delay time.Duration) {
	w := p.world
	w.scheduler.Post(&scheduler.Gate{
		ID: "restart " + p.Name(), Life: w.Context(), Delay: scheduler.Delay{Fixed: delay, Usual: time.Millisecond},
		Open: func() {
			go func() {
				defer w.stopOnPanic()
				if w.Actor(p.Name()) == p {
					w.revive(p.registration)
				}
			}()
		},
	})
}
