package main

import (
	"fmt"
	"path/filepath"
	"slices"
)

const (
	lifecycle = "machinepool-lifecycle"
	samples   = 5
)

type bench struct {
	sim, base string
	scratch   string
}

func (b bench) speed() ([]figure, error) {
	embedded, err := runMany(b.sim, lifecycle, 2*samples+1)
	if err != nil {
		return nil, err
	}
	envtest, err := runMany(b.sim, lifecycle, 2*samples+1, "--kube", "envtest")
	if err != nil {
		return nil, err
	}
	wall := func(in invocation) float64 { return median(in.runs, func(r outcome) float64 { return r.WallSeconds }) }
	startUp := func(in invocation) float64 { return in.firstRun.Seconds() - in.runs[0].WallSeconds }
	virtual := embedded.runs[0].VirtualSeconds

	return []figure{
		{"virtual time / wall time", virtual / wall(embedded), ">= 200", fmt.Sprintf("%.0f s in %.2f s", virtual, wall(embedded))},
		{"wall time, envtest / embedded", wall(envtest) / wall(embedded), ">= 3",
			fmt.Sprintf("%.2f s and %.2f s", wall(envtest), wall(embedded))},
		{"start-up, embedded / envtest", startUp(embedded) / startUp(envtest), "<= 0.1",
			fmt.Sprintf("%.2f s and %.2f s", startUp(embedded), startUp(envtest))},
	}, nil
}

func (b bench) scale() (figures []figure, err error) {
	for _, shape := range []struct {
		name, script string
		size, peak   int
	}{
		{"instances", "apply cluster.yaml\napply pool.yaml WORKERS=%d\nawait ready\ndelete cluster\nawait gone\n", 1000, 1536},
		{"clusters", "repeat %[1]d apply cluster.yaml CLUSTER=c{n}\nrepeat %[1]d apply pool.yaml CLUSTER=c{n}\n" +
			"await ready\ndelete cluster\nawait gone\n", 20, 768},
	} {
		small, err := b.runScript(b.sim, fmt.Sprintf(shape.script, shape.size/10), 3)
		if err != nil {
			return nil, err
		}
		large, err := b.runScript(b.sim, fmt.Sprintf(shape.script, shape.size), 1)
		if err != nil {
			return nil, err
		}
		step := func(in invocation) float64 {
			return 1e6 * in.cpuPerRun() / float64(in.runs[0].Steps)
		}
		run := large.runs[0]
		figures = append(figures,
			figure{fmt.Sprintf("peak MiB, %d %s", shape.size, shape.name), large.peakMiB,
				fmt.Sprint("< ", shape.peak), fmt.Sprintf("%d steps in %.1f s", run.Steps, run.WallSeconds)},
			figure{
				fmt.Sprintf("CPU per step, %d / %d %s", shape.size, shape.size/10, shape.name), step(large) / step(small), "<= 1.5",
				fmt.Sprintf("%.0f µs and %.0f µs", step(large), step(small)),
			})
	}
	return figures, nil
}

func (b bench) runScript(sim, script string, times int) (invocation, error) {
	path := filepath.Join(b.scratch, "bench.txtar")
	if err := writeFile(path, script); err != nil {
		return invocation{}, err
	}
	return runMany(sim, path, times)
}

// runMany runs one scenario over and over in one process.
func runMany(sim, scenario string, times int, flags ...string) (invocation, error) {
	return invoke(sim, slices.Concat([]string{"run"}, slices.Repeat([]string{scenario}, times), flags)...)
}

func (b bench) explore(runs, jobs int) (invocation, error) {
	return invoke(b.sim, "explore", lifecycle, "--seeds", fmt.Sprint("1..", runs), "--jobs", fmt.Sprint(jobs), "--out", b.scratch)
}

func (b bench) jobs() ([]figure, error) {
	const runs = 24
	var pairs [][2]invocation
	for range samples {
		one, err := b.explore(runs, 1)
		if err != nil {
			return nil, err
		}
		two, err := b.explore(runs, 2)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, [2]invocation{one, two})
	}
	rate := func(jobs int) float64 {
		return median(pairs, func(pair [2]invocation) float64 { return runs / pair[jobs-1].wall.Seconds() })
	}
	return []figure{
		{"runs a second, --jobs 2 / --jobs 1", rate(2) / rate(1), ">= 1.6", fmt.Sprintf("%.2f and %.2f", rate(2), rate(1))},
	}, nil
}

func (b bench) memory() ([]figure, error) {
	catalog := func(seeds int) (invocation, error) {
		return invoke(b.sim, "explore", "--all", "--seeds", fmt.Sprint("1..", seeds), "--jobs", "2", "--out", b.scratch)
	}
	few, err := catalog(1)
	if err != nil {
		return nil, err
	}
	many, err := catalog(1000/len(few.runs) + 1)
	return []figure{{
		fmt.Sprintf("peak memory, %d / %d runs", len(many.runs), len(few.runs)), many.peakMiB / few.peakMiB, "<= 1.5",
		fmt.Sprintf("%.0f MiB and %.0f MiB", many.peakMiB, few.peakMiB),
	}}, err
}
