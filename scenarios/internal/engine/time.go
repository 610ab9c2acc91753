package engine

import (
	"cmp"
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
