package engine

import (
	"fmt"
	"strings"
)

func (a *arguments) process() string {
	name := a.word("the process")
	a.check(a.known.checkProcess(name))
	return name
}

func (a *arguments) caller() pattern {
	caller := a.pattern("caller")
	a.check(a.known.checkCaller(string(caller)))
	return caller
}

func parseCrash(_ *checker, a *arguments) (action, error) {
	name := a.process()
	return func(r *Run) error { return r.World.Crash(name) }, nil
}

func parseStart(_ *checker, a *arguments) (action, error) {
	name := a.process()
	return func(r *Run) error {
		if r.World.Running(name) {
			return fmt.Errorf("%s is already running", name)
		}
		return r.World.Restart(name)
	}, nil
}

func parseRestart(_ *checker, a *arguments) (action, error) {
	name := a.process()
	return func(r *Run) error { return r.World.Restart(name) }, nil
}

func parseTerminate(_ *checker, a *arguments) (action, error) {
	name := a.process()
	return func(r *Run) error { return r.World.Terminate(name) }, nil
}

// parseUpgrade reads a rolling upgrade: the replicas of a process, one after another.
func parseUpgrade(c *checker, a *arguments) (action, error) {
	name, source := a.process(), a.word("the source")
	if a.err != nil {
		return nil, a.err
	}
	file, err := c.binary(source)
	return func(r *Run) error {
		err := r.World.Upgrade(name, file)
		for _, other := range r.World.Processes() {
			if ordinal, replica := strings.CutPrefix(other, name+"."); replica && err == nil && strings.Trim(ordinal, "0123456789") == "" {
				err = r.World.Upgrade(other, file)
			}
		}
		return err
	}, err
}
