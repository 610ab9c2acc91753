package engine

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/azsim/azsim/internal/input"
)

var (
	processes = []string{"capi", "provider", "aso", "kubeadm", "kubelet", "autoscaler", "mover"}
	// callers also names those that make requests and never crash.
	callers = slices.Concat(processes, []string{userName, "gc", "disruption", "outsider"})

	// clusterSuffix ends the names of a later management cluster's processes.
	clusterSuffix = regexp.MustCompile(`-[\d*?]+$`)
)

// checkCaller refuses a name or pattern that none of known can match.
func checkCaller(name string, known []string) error {
	p, err := parsePattern(clusterSuffix.ReplaceAllString(name, ""))
	if err == nil && !slices.ContainsFunc(known, p.matches) {
		err = fmt.Errorf("unknown process %.40q%s", name, input.Suggest(name, known))
	}
	return err
}

func (a *arguments) process() string {
	name := a.word("the process")
	a.check(checkCaller(name, processes))
	return name
}

func (a *arguments) caller() pattern {
	caller := a.pattern("caller")
	a.check(checkCaller(string(caller), callers))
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
