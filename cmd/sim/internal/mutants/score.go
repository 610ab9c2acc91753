package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/azsim/azsim/cmd/sim/internal/mutants/trial"
	"github.com/azsim/azsim/internal/mutant"
)

// A fate is what became of a mutant.
type fate int

const (
	unreached fate = iota
	// unchanged means that every run had the same steps and requests as without it.
	unchanged
	// retimed means that the controllers made the same set of requests, but at other times or in other numbers.
	retimed
	survived
	caught
)

type verdict struct {
	site
	fate fate
	runs int
	// seed is the first on which the fate showed, and outcome is that run's.
	seed    uint64
	outcome trial.Outcome
}

// A measurement is the plan of one.
type measurement struct {
	sample uint64 // the seed that orders the mutants
	size   int    // how many reached mutants to try
	seeds  int    // the generated runs are those of 1 to this
	runs   int    // the most to spend on one mutant
	jobs   int

	run runFunc
	// progress is told of each verdict as it comes.
	progress func(verdict)
}

// A baseline is the run of a seed without any mutant.
type baseline struct {
	seed uint64
	trial.Outcome
}

// A result holds the verdicts on a sample in the order drawn. If the measurement was
// cut short they are those of its beginning, which is a sample too.
type result struct {
	sites, reachedSites int
	failing             []baseline
	verdicts            []verdict
}

func (m measurement) measure(ctx context.Context, sites []site) (result, error) {
	seeds := make([]uint64, m.seeds)
	for i := range seeds {
		seeds[i] = uint64(i + 1)
	}
	baselines, err := each(m.jobs, seeds, func(seed uint64) (baseline, error) {
		outcome, err := m.run(ctx, trial.Job{Mutant: mutant.None, Seed: seed})
		return baseline{seed, outcome}, err
	})
	if err != nil {
		return result{}, err
	}
	// A seed that fails by itself would seem to catch every mutant.
	r := result{sites: len(sites), failing: slices.DeleteFunc(slices.Clone(baselines), func(b baseline) bool { return b.Invariant == "" })}
	baselines = slices.DeleteFunc(baselines, func(b baseline) bool { return b.Invariant != "" })

	var sample []site
	for _, s := range shuffled(sites, m.sample) {
		if r.reachedSites < m.size {
			sample = append(sample, s)
		}
		if len(reaching(baselines, s)) > 0 {
			r.reachedSites++
		}
	}
	r.verdicts, err = each(m.jobs, sample, func(s site) (verdict, error) {
		v, err := m.try(ctx, s, choose(reaching(baselines, s), s, sites, m.runs))
		if err == nil {
			m.progress(v)
		}
		return v, err
	})
	return r, err
}

// shuffled orders the mutants by a seed. One that is added or removed moves no other.
func shuffled(sites []site, seed uint64) []site {
	rank := map[int]string{}
	for _, s := range sites {
		sum := sha256.Sum256(fmt.Append(nil, seed, " ", s))
		rank[s.number] = string(sum[:])
	}
	return slices.SortedFunc(slices.Values(sites), func(a, b site) int { return cmp.Compare(rank[a.number], rank[b.number]) })
}

func (m measurement) try(ctx context.Context, s site, baselines []baseline) (verdict, error) {
	v := verdict{site: s}
	for _, b := range baselines {
		outcome, err := m.run(ctx, trial.Job{Mutant: s.number, Seed: b.seed})
		if err != nil {
			return v, fmt.Errorf("%s, seed %d: %w", s, b.seed, err)
		}
		v.runs++
		if f := fateIn(outcome, b.Outcome); f > v.fate {
			v.fate, v.seed, v.outcome = f, b.seed, outcome
		}
		if v.fate == caught {
			break
		}
	}
	return v, nil
}

func fateIn(with, without trial.Outcome) fate {
	switch {
	case with.Invariant != "":
		return caught
	case with.Requests != without.Requests:
		return survived
	case with.Digest != without.Digest:
		return retimed
	default:
		return unchanged
	}
}

// each calls f for the items in order, so many at a time. It returns the results up to the first error.
func each[T, R any](jobs int, items []T, f func(T) (R, error)) ([]R, error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	busy := make(chan struct{}, jobs)
	var calls sync.WaitGroup
	for i, item := range items {
		busy <- struct{}{}
		calls.Go(func() {
			results[i], errs[i] = f(item)
			<-busy
		})
	}
	calls.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return results[:i], errs[i]
	}
	return results, nil
}
