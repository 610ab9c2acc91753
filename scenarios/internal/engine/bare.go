package engine

import (
	"errors"
	"fmt"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/invariant/general"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// The bare world has one cluster, Azure and the user's processes, and nothing of Cluster API.

func parseWorld(c *checker, a *arguments) (action, error) {
	if name := a.word("the world"); a.err == nil && name != "bare" {
		return nil, fmt.Errorf("unknown world %.40q; want bare, or no such line for the world of Cluster API", name)
	}
	if !c.Bare { // it was not there when the script was first read, or other lines came first
		return nil, ErrHeader
	}
	return nil, c.inHeader()
}

// needsClusterAPI refuses a word that has no meaning in the bare world.
func (c *checker) needsClusterAPI(word, instead string) error {
	if c.Bare {
		return fmt.Errorf("%s is about Cluster API, which the bare world lacks%s", word, instead)
	}
	return nil
}

// harnessFor returns the API servers of a program's world. Those of the bare world
// serve no CRD, and start when first wanted.
func (e *Engine) harnessFor(p *Program) (h *harness.Harness, err error) {
	if !p.Bare {
		return e.harness, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.bare == nil {
		e.bare, err = harness.New(e.bareConfig)
	}
	return e.bare, err
}

// Close stops the API servers.
func (e *Engine) Close() (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.bare != nil {
		err = e.bare.Close()
	}
	return errors.Join(err, e.harness.Close())
}

func (r *Run) populateBare() {
	r.View = view.New(r.Azure, noKubelets{}) // it is given no cluster, and so sees no Machines
	r.World.Check(general.Standing(r.World, r.Azure, general.Options{Resync: r.resync})...)
}

type noKubelets struct{}

func (noKubelets) Workload(string) *harness.Cluster { return nil }
func (noKubelets) Refusal(string) string            { return "" }
