package scenarios_test

import (
	"testing"

	"github.com/azsim/azsim/scenarios"
)

// These are the runs to profile. docs/performance.md says how.

func BenchmarkLifecycle(b *testing.B) {
	benchmark(b, load(b, lifecycle, nil))
}

func BenchmarkLargePool(b *testing.B) {
	benchmark(b, parse(b, "apply cluster.yaml\napply pool.yaml WORKERS=200\nawait ready\ndelete cluster\nawait gone", nil))
}

func benchmark(b *testing.B, scenario *scenarios.Scenario) {
	simulator := embedded(b)
	b.ReportAllocs()
	for b.Loop() {
		pass(b.Context(), b, simulator, scenario, *seed)
	}
}
