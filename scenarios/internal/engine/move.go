package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/mover"
)

// secondSuffix ends the names of the second management cluster and its processes.
const secondSuffix = "-2"

// moveClusters is a variable so that a test can put clusterctl's own mover here.
var moveClusters = func(p *harness.Process, from, to *harness.Cluster, options mover.Options) error {
	return mover.Move(p.Context(), p.Client(from), p.Client(to), options)
}

// A move is one that has started, and that the script has not seen finish.
type move struct {
	to     *harness.Cluster
	result chan error
}

// parseMove reads one of:
//
//	move           carries every Cluster to the other management cluster
//	move start     starts that, and lets the script go on
//	move finish    waits for the end of it
func parseMove(c *checker, a *arguments) (action, error) {
	if err := c.needsClusterAPI("move", ""); err != nil {
		return nil, err
	}
	part := a.oneOf("start", "finish")
	var options mover.Options
	if part != "finish" {
		like := a.option("like", "")
		if options.AsClusterctl = like == "clusterctl"; like != "" && !options.AsClusterctl {
			a.failf("like=%.40s is not known; want like=clusterctl", like)
		}
	}
	if part == "start" {
		return func(r *Run) error { return r.startMove(options) }, nil
	}
	within := a.duration("within", time.Hour)
	return func(r *Run) error {
		if part == "" {
			if err := r.startMove(options); err != nil {
				return err
			}
		}
		return r.finishMove(within)
	}, nil
}

func (r *Run) startMove(options mover.Options) error {
	if r.move != nil {
		return errors.New(`a move has already started; "move finish" waits for it`)
	}
	to, err := r.otherManagement()
	if err != nil {
		return err
	}
	// The mover is no process, because clusterctl cannot resume after a crash.
	actor, from, result := r.World.Actor("mover"), r.Kube, make(chan error, 1)
	go func() { result <- moveClusters(actor, from, to, options) }()
	r.move = &move{to, result}
	return nil
}

func (r *Run) finishMove(within time.Duration) error {
	if r.move == nil {
		return errors.New("no move has started")
	}
	err := r.World.Until(within, func() error {
		if len(r.move.result) == 0 {
			return errors.New("the move has not finished")
		}
		return nil
	})
	if err != nil {
		return err
	}
	finished := r.move
	r.move = nil
	if err := <-finished.result; err != nil {
		return fmt.Errorf("the move failed: %w", err)
	}
	r.Kube = finished.to
	return nil
}

// otherManagement returns the management cluster that is not in use, and starts
// it the first time.
func (r *Run) otherManagement() (*harness.Cluster, error) {
	first := r.World.Kube()
	if r.Kube != first {
		return first, nil
	}
	if second := r.World.Cluster(first.Name() + secondSuffix); second != nil {
		return second, nil
	}
	return r.addManagement(first.Name()+secondSuffix, secondSuffix)
}
