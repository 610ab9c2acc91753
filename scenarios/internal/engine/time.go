package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/azsim/azsim/harness/trace"
)

// defaultLimit is how long a wait lasts unless within= says otherwise.
const defaultLimit = time.Hour

func parseAdvance(_ *checker, a *arguments) (action, error) {
	d, err := parseDuration(a.word("the duration"))
	a.check(err)
	return func(r *Run) error { return r.World.Advance(d) }, nil
}

func parseSettle(_ *checker, a *arguments) (action, error) {
	quiet, limit := a.duration("quiet", 0), a.duration("within", 0)
	return func(r *Run) error {
		quiet := cmp.Or(quiet, r.settings.quietTime())
		return r.World.Settle(quiet, cmp.Or(limit, quiet+defaultLimit))
	}, nil
}

func parseRest(*checker, *arguments) (action, error) {
	return func(r *Run) error {
		// Controllers that meet errors back off for minutes, and faults are to meet their next tries.
		const patience, limit = 3, 20 * time.Minute
		if slices.ContainsFunc(r.faults, func(f *namedFault) bool { return !f.cleared }) {
			if err := r.World.Settle(patience*r.settings.quietTime(), limit); err != nil && r.endsRun(err) {
				return err
			}
		}
		return r.rest()
	}, nil
}

// rest ends the faults, and requires the world to come to rest.
func (r *Run) rest() error {
	for _, fault := range r.faults {
		fault.cleared = true
	}
	quiet := r.settings.quietTime()
	return r.World.Rest(quiet, quiet+restLimit)
}

func parseStep(_ *checker, a *arguments) (action, error) {
	units := []string{"reconcile", "reconciles"}
	n, byReconcile := 1, a.oneOf(units...) != ""
	if word := a.optionalWord(); word != "" {
		var err error
		n, err = parseNumber(word)
		a.check(err)
	}
	byReconcile = byReconcile || a.oneOf(units...) != ""
	return func(r *Run) error {
		for left := n; left > 0; {
			event, err := r.World.Step()
			if err != nil {
				return err
			}
			if !byReconcile || event.Kind == trace.KindReconciled {
				left--
			}
		}
		return nil
	}, nil
}
