package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// programs compares the example operator as a program with the same code linked.
func (b bench) programs() (figures []figure, err error) {
	module, err := b.buildExample()
	if err != nil {
		return nil, err
	}
	back, err := os.Getwd()
	if err = errors.Join(err, os.Chdir(module)); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.Chdir(back)) }()

	for _, story := range []struct{ minutes, runs int }{{1, 30}, {10, 6}} {
		var pairs [][2]float64 // milliseconds of CPU a run: as a program, and linked
		for range samples {
			var pair [2]float64
			for i, how := range []string{"./manager", "linked"} {
				in, err := invoke("./compare/compare", how, strconv.Itoa(story.minutes), strconv.Itoa(story.runs))
				if err != nil {
					return nil, err
				}
				pair[i] = 1000 * in.cpu.Seconds() / float64(story.runs)
			}
			pairs = append(pairs, pair)
		}
		program := median(pairs, func(p [2]float64) float64 { return p[0] })
		linked := median(pairs, func(p [2]float64) float64 { return p[1] })
		figures = append(figures, figure{
			fmt.Sprintf("CPU, program / linked, kept for %d min", story.minutes), program / linked, "<= 1.5",
			fmt.Sprintf("%.0f ms and %.0f ms", program, linked),
		})
	}
	return figures, nil
}

// buildExample builds the example both ways, in a copy of its module that requires this one.
func (b bench) buildExample() (module string, err error) {
	module = filepath.Join(b.scratch, "example")
	root, rootErr := filepath.Abs(".")
	sim, simErr := filepath.Abs(b.sim)
	err = errors.Join(rootErr, simErr,
		os.CopyFS(module, os.DirFS("examples/address-operator")),
		os.CopyFS(filepath.Join(module, "compare"), os.DirFS("cmd/sim/internal/bench/testdata/compare")))
	for _, words := range [][]string{
		{sim, "build", "-o", "manager", "./cmd"},
		{"go", "mod", "edit", "-require=github.com/azsim/azsim@v0.0.0", "-replace=github.com/azsim/azsim=" + root},
		{"cp", filepath.Join(root, "go.sum"), "."},
		{"go", "build", "-mod=mod", "-o", "compare/compare", "./compare"},
	} {
		if err != nil {
			break
		}
		command := exec.Command(words[0], words[1:]...)
		command.Dir, command.Stderr = module, os.Stderr
		err = command.Run()
	}
	return module, err
}
