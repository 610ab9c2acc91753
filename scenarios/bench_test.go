package scenarios_test

import "testing"

// BenchmarkLifecycle is the run to profile. docs/performance.md says how.
func BenchmarkLifecycle(b *testing.B) {
	simulator, scenario := embedded(b), load(b, lifecycle, nil)
	b.ReportAllocs()
	for b.Loop() {
		pass(b.Context(), b, simulator, scenario, *seed)
	}
}
