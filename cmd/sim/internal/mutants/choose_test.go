package main

import (
	"slices"
	"testing"

	"github.com/azsim/azsim/cmd/sim/internal/mutants/trial"
)

func TestRunsAreChosenByDensityAndByNoveltyInTurn(t *testing.T) {
	sites := madeUp(4)
	sites[3].position.Filename = "far.go"
	var baselines []baseline
	for i, reached := range []map[int]int{{2: 9}, {1: 1, 4: 1}, {1: 8, 2: 1}, {1: 9, 2: 1}, {1: 1, 3: 1}} {
		baselines = append(baselines, baseline{uint64(i + 1), trial.Outcome{Steps: 100, Reached: reached}})
	}
	want := []uint64{4, 5, 3, 2} // the first does not reach it
	for n := range 6 {
		var got []uint64
		for _, b := range choose(reaching(baselines, sites[0]), sites[0], sites, n) {
			got = append(got, b.seed)
		}
		if want := want[:min(n, len(want))]; !slices.Equal(got, want) {
			t.Errorf("the first %d seeds = %v; want %v", n, got, want)
		}
	}
}
