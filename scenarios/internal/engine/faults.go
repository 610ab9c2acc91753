package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/armselect"
	"github.com/azsim/azsim/internal/faultspec"
	"github.com/azsim/azsim/internal/input"
)

// namedFault is a fault that a script injected.
type namedFault struct {
	*harness.Injected
	name    string
	cleared bool
}

func parseFault(c *checker, a *arguments) (action, error) {
	name := a.option("as", "")
	fault, err := harness.ParseFault(a.rest())
	if err != nil {
		return nil, err
	}
	if fault.Kind == harness.FaultHoldRequest && fault.Caller == userName {
		return nil, errors.New("the script would wait for its own request for ever; use hold, which holds the operation")
	}
	if fault.NeedsFake() {
		c.needsFake()
	}
	name = cmp.Or(name, string(fault.Kind))
	c.faults = append(c.faults, name)
	return func(r *Run) error {
		injected, err := r.World.Inject(fault)
		if err == nil {
			r.faults = append(r.faults, &namedFault{Injected: injected, name: name})
		}
		return err
	}, c.known.checkFault(fault)
}

// checkFault catches the misspellings that would make a fault never fire.
func (v *vocabulary) checkFault(fault harness.Fault) error {
	err := v.checkCaller(cmp.Or(fault.Caller, "*"))
	kind, _ := faultspec.Lookup(string(fault.Kind)) // ParseFault has found it
	resource, _, _ := strings.Cut(fault.Target, "/")
	switch {
	case err != nil:
		return err
	case kind.OfAzure():
		selector, _ := armselect.ParseTarget(fault.Target) // likewise
		selector.Action = fault.Action
		return selector.CheckSpelling()
	case kind.Site == faultspec.Process:
		return v.checkProcess(fault.Target)
	case resource != "" && pattern(resource).isPlain():
		return v.checkResource(resource)
	}
	return nil
}

// knownFault checks that an earlier line injects a fault of that name.
func (c *checker) knownFault(name string) error {
	if !slices.Contains(c.faults, name) {
		return fmt.Errorf("no earlier line injects a fault called %.40q%s", name, input.Suggest(name, c.faults))
	}
	return nil
}

// fault returns the latest fault of that name.
func (r *Run) fault(name string) (*namedFault, error) {
	for _, fault := range slices.Backward(r.faults) {
		if fault.name == name {
			return fault, nil
		}
	}
	return nil, fmt.Errorf("the fault %s was not injected", name)
}

func parseRelease(c *checker, a *arguments) (action, error) {
	return c.forFaults(a.optionalWord(), (*namedFault).Release)
}

func parseClear(c *checker, a *arguments) (action, error) {
	return c.forFaults(a.optionalWord(), func(fault *namedFault) {
		fault.Remove()
		fault.cleared = true
	})
}

// forFaults returns the action that does something to the named fault, or to all.
func (c *checker) forFaults(name string, do func(*namedFault)) (action, error) {
	if name != "" {
		return func(r *Run) error {
			fault, err := r.fault(name)
			if err == nil {
				do(fault)
			}
			return err
		}, c.knownFault(name)
	}
	return func(r *Run) error {
		for _, fault := range r.faults {
			do(fault)
		}
		return nil
	}, nil
}
