// Package workload turns a seed into a script: a world, and several episodes of
// what users do to it, with faults in between. The script is an ordinary one, so
// it runs, shrinks and is saved like any other.
//
// Each seed draws on a random subset of the actions and faults. With all of them
// at once, the gross ones would keep every run from the states that the subtle
// ones need. The generator never sees the run: a line that may find nothing to act
// on is written with `try`.
package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/azsim/azsim/internal/script"
)

// Options say what a workload may draw on.
type Options struct {
	// Faults are the kinds of fault. None means all.
	Faults []string
	// Own describes the user's controllers. Nil means the Cluster API world.
	Own *Own
}

// Own is a world that holds only the user's controllers.
type Own struct {
	Processes []string
	CRDs      []*apiextensionsv1.CustomResourceDefinition
	// Objects exist when the workload begins. Those of the CRDs' kinds are its samples.
	Objects []*unstructured.Unstructured
}

// A world is what a workload acts on. Its methods add lines to the script.
type world interface {
	// open brings the world into being, and does not wait for it.
	open()
	// mainstays are the actions that every seed has, and actions those of which it has half.
	mainstays() []action
	actions() []action
	// rested is called each time that the world has come to rest.
	rested()
	// close deletes everything.
	close()
}

// An action is one thing that a user, or someone in the portal, does.
type action struct {
	weight int
	// possible reports whether there is something to do it to. Nil means always.
	possible func() bool
	do       func()
}

type generator struct {
	*rand.Rand
	seed uint64
	file script.File

	// processes are the patterns of those that faults are aimed at. One that is
	// listed twice is twice as likely.
	processes []string
	// azureClients are further processes, which speak to no Kubernetes.
	azureClients []string
	// traffic lists the types of Azure resource that faults may name. With none,
	// they name no type.
	traffic []string

	faults, quirks []recipe
	// allows reports whether the seed may have a kind of fault at all.
	allows func(kind string) bool
	// standing holds the kinds that this episode has injected.
	standing []string
	actions  []action
}

// Generate returns the script of a seed. It depends on nothing but its arguments.
func Generate(seed uint64, o Options) (*script.File, error) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed}
	var w world = &clusterAPI{generator: g}
	episodes, twinOdds := g.between(2, 3), 10
	if o.Own != nil {
		var err error
		if w, err = newOwnKinds(g, o.Own); err != nil {
			return nil, err
		}
		// These runs cost little, and no model of their kinds says how they should end.
		episodes, twinOdds = g.between(2, 5), 2
	}
	g.chooseFaults(o.Faults)
	g.add("explored")
	w.open()
	g.actions = append(w.mainstays(), slices.DeleteFunc(w.actions(), func(action) bool { return g.oneIn(2) })...)
	if g.oneIn(5) { // the first actions land while the world is coming up
		g.awaitSomeOperations()
	} else {
		g.rest(w)
	}
	waitBefore := g.IntN(2 * episodes) // so half of the runs wait
	for i := range episodes {
		if i == waitBefore {
			g.add("advance %s", oneOf(g, "20m", "20m", "20m", "1h")) // resyncs pass, and tokens expire
		}
		g.episode()
		g.rest(w)
	}
	if len(g.faults)+len(g.quirks) > 0 && g.oneIn(twinOdds) {
		g.add("twin")
	}
	// What is left shows a leak only once its objects are gone.
	if g.oneIn(5) {
		g.act(w.mainstays())
		g.moment()
	}
	g.maybeFault()
	g.maybeSweep()
	w.close()
	g.add("rest")
	return &g.file, nil
}

// awaitSomeOperations stops at some point in the making of a world.
func (g *generator) awaitSomeOperations() {
	g.add("try await operation count=%d within=10m", g.between(1, 16))
}

// rest ends an episode: its faults stop, and the invariants judge what has come of it.
func (g *generator) rest(w world) {
	g.add("rest")
	g.standing = nil
	w.rested()
}

// episode is a few actions, each of which may land inside the one before.
func (g *generator) episode() {
	g.addQuirks()
	for i := range oneOf(g, 1, 1, 2, 2, 3) {
		if i > 0 {
			g.moment()
		}
		g.act(g.actions)
	}
}

// act does one of the actions that are possible, perhaps under a fault.
func (g *generator) act(actions []action) {
	actions = slices.DeleteFunc(slices.Clone(actions), func(a action) bool { return a.possible != nil && !a.possible() })
	if len(actions) > 0 {
		chosen := weighted(g, actions, func(a action) int { return a.weight })
		g.maybeFault()
		chosen.do()
	}
}

// moment lets the world run on to a point at which races are likely.
func (g *generator) moment() {
	switch g.IntN(8) {
	case 0: // at once
	case 1:
		g.add("advance %v", g.seconds(1, 3, 8, 20))
	case 2:
		g.add("advance %v", g.seconds(45, 90, 150))
	case 3: // between a read and the write that follows from it
		g.add("try await arm GET count=%d within=1m", g.between(1, 4))
	case 4: // before anyone has heard that an operation is over
		g.add("try await operation status=* within=5m")
	default: // inside an operation
		g.add("try await operation within=2m")
		if g.oneIn(2) {
			g.add("advance %v", g.seconds(3, 10, 30))
		}
	}
}

// add appends a command. Words that come from the user must go through [script.Join].
func (g *generator) add(format string, args ...any) {
	line, err := script.ParseLine(fmt.Sprintf(format, args...))
	if err != nil {
		panic(err) // the formats are constants
	}
	g.file.Lines = append(g.file.Lines, line)
}

// attach adds a manifest to the script, unless it has one of that name.
func (g *generator) attach(file script.Attachment) {
	if _, attached := g.file.Attachment(file.Name); !attached {
		g.file.Files = append(g.file.Files, file)
	}
}

// mostly returns text three times in four, and otherwise nothing.
func (g *generator) mostly(text string) string { return oneOf(g, text, text, text, "") }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// between includes both ends.
func (g *generator) between(least, most int) int { return least + g.IntN(most-least+1) }

func (g *generator) seconds(choices ...int) string {
	return fmt.Sprintf("%ds", oneOf(g, choices...))
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// weighted picks with odds in proportion to weight.
func weighted[T any](g *generator, items []T, weight func(T) int) (chosen T) {
	total := 0
	for _, item := range items {
		if total += weight(item); g.IntN(total) < weight(item) {
			chosen = item
		}
	}
	return chosen
}
