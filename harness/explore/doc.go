// Package explore finds the faults and interleavings that break a function of a
// world, and cuts them down to the few that matter.
//
// [Seeds] gives each seed a random plan of faults. [Crashes] kills one process
// before and after each of its writes. Both first run the function without
// faults and aim at what it did, so that the faults really fire. A failure is
// run again to confirm it, and then shrunk.
//
//	run := func(ctx context.Context, seed uint64, faults []harness.Fault) *harness.Result {
//		return h.Run(ctx, harness.Options{Seed: seed, Faults: faults}, main)
//	}
//	report, err := explore.Seeds(ctx, run, explore.Options{First: 1, Last: 200})
//
// The function must hold under any fault: it should wait with a generous limit,
// or call World.Rest, and leave the judging to invariants.
//
// Runs take turns in one process. A [Planner] serves callers that spread them
// over several.
package explore
