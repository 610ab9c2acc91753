package explore

import (
	"fmt"
	"hash/fnv"
	"math/bits"
	"math/rand/v2"
	"path"
	"slices"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// CalmSeed is the seed whose plan is always empty. Its run is the one that the
// other seeds' faults are aimed from.
const CalmSeed = 1

const (
	// One seed in calmOdds has no faults, and tests only its interleaving.
	calmOdds = 8
	// A plan draws on a few kinds only. With all of them at once, the gross faults
	// would keep every run from reaching the states that the subtle ones need.
	maxKinds = 6
	// One seed in followUpOdds gets a second run, if its first shows something new.
	followUpOdds = 3
)

// A Planner draws fault plans that are aimed at what one fault-free run did.
type Planner struct {
	survey  *survey
	spare   []string
	recipes []recipe // those that are wanted
	salt    uint64
}

// NewPlanner aims at the processes in calm, the trace of a run without faults.
// Of the options it reads Kinds, WithoutKinds and Spare.
func NewPlanner(calm []trace.Event, o Options) (*Planner, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	// Without the salt, one seed would pick the same kinds for every test.
	salt := fnv.New64a()
	_, _ = salt.Write([]byte(trace.Digest(calm))) // a hash never fails
	p := &Planner{survey: takeSurvey(calm, o.Spare), spare: o.Spare, salt: salt.Sum64()}
	for _, r := range recipes {
		if (len(o.Kinds) == 0 || slices.Contains(o.Kinds, r.kind)) && !slices.Contains(o.WithoutKinds, r.kind) {
			p.recipes = append(p.recipes, r)
		}
	}
	return p, nil
}

// Validate reports an unknown kind, a bad pattern or a backward range.
func (o Options) Validate() error {
	for _, kind := range slices.Concat(o.Kinds, o.WithoutKinds) {
		if !slices.Contains(harness.FaultKinds(), kind) {
			return fmt.Errorf("unknown fault kind %q; want one of %v", kind, harness.FaultKinds())
		}
	}
	for _, pattern := range o.Spare {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("process pattern %q: %w", pattern, err)
		}
	}
	if o.Last != 0 && o.Last < o.First {
		return fmt.Errorf("the last seed, %d, comes before the first, %d", o.Last, o.First)
	}
	return nil
}

// Plan returns the faults of a seed. They depend on the seed, the trace and the
// options, and never on which other seeds were asked for.
func (p *Planner) Plan(seed uint64) []harness.Fault {
	random := rand.New(rand.NewPCG(seed, p.salt))
	if seed == CalmSeed || random.IntN(calmOdds) == 0 {
		return nil
	}
	var plan []harness.Fault
	unused := p.recipesFor(p.survey)
	for range min(1+random.IntN(maxKinds), len(unused)) {
		i := pick(random, unused, func(r recipe) int { return r.weight })
		for range 1 + random.IntN(2) {
			fault := p.survey.draw(random, unused[i])
			if !slices.ContainsFunc(plan, func(f harness.Fault) bool { return f.String() == fault.String() }) {
				plan = append(plan, fault)
			}
		}
		unused = slices.Delete(unused, i, i+1)
	}
	return plan
}

// FollowsUp reports whether the run of a seed's plan, if it passes, is to be shown
// to [Planner.FollowUp].
func (p *Planner) FollowsUp(seed uint64) bool { return seed%followUpOdds == 0 && len(p.Plan(seed)) > 0 }

// FollowUp returns the plan of a seed with one more fault, aimed at a request that
// the plan's own run made and the fault-free run did not, as on an error path. The
// two runs are alike until then, so that fault fires. It returns nil if there is
// no such request.
func (p *Planner) FollowUp(seed uint64, events []trace.Event) []harness.Fault {
	fresh := takeSurvey(events, p.spare).without(p.survey)
	usable := p.recipesFor(fresh)
	if len(usable) == 0 {
		return nil
	}
	random := rand.New(rand.NewPCG(seed, ^p.salt))
	chosen := usable[pick(random, usable, func(r recipe) int { return r.weight })]
	return append(p.Plan(seed), fresh.draw(random, chosen))
}

// recipesFor returns the wanted recipes for which a survey has a site.
func (p *Planner) recipesFor(s *survey) []recipe {
	return slices.DeleteFunc(slices.Clone(p.recipes), func(r recipe) bool { return len(s.sites[r.class]) == 0 })
}

func (s *survey) draw(random *rand.Rand, r recipe) harness.Fault {
	// A busy site is likelier than a quiet one, but only by the logarithm: a
	// hundred polls must not drown the one write that matters.
	sites := s.sites[r.class]
	at := sites[pick(random, sites, func(s *site) int { return bits.Len(uint(len(s.times))) })]
	fault := at.fault(r.kind)
	r.draw(faultBuilder{&fault, random, at.times})
	return fault
}

// pick returns an index, with odds in proportion to weight.
func pick[T any](random *rand.Rand, items []T, weight func(T) int) int {
	chosen, total := 0, 0
	for i, item := range items {
		if total += weight(item); random.IntN(total) < weight(item) {
			chosen = i
		}
	}
	return chosen
}

// CrashPoints returns a crash before and a crash after each write that a process
// made in calm, the trace of a run without faults. Each is meant for a run of its
// own, on the same seed.
func CrashPoints(calm []trace.Event, process string) ([]harness.Fault, error) {
	var writers []string
	for _, s := range takeSurvey(calm, nil).sites[processWrites] {
		if writers = append(writers, s.target); s.target != process {
			continue
		}
		var points []harness.Fault
		for i := range s.times {
			points = append(points,
				harness.Fault{Kind: harness.FaultCrashBefore, Target: process, Nth: i + 1},
				harness.Fault{Kind: harness.FaultCrashAfter, Target: process, Nth: i + 1})
		}
		return points, nil
	}
	slices.Sort(writers)
	return nil, fmt.Errorf("no process named %q wrote anything; those that did are %v", process, writers)
}
