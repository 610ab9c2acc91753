// Command bench measures a sim binary from outside, as its users meet it. Each
// figure is a ratio of two measurements taken in the same run, so that it means
// the same on another machine. docs/performance.md explains them.
//
//	go run ./cmd/sim/internal/bench [-only NAME,...] [-base OLD_SIM] SIM
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A figure is one result, and what it should be.
type figure struct {
	name  string
	value float64
	goal  string
	from  string // the measurements behind it
}

var suites = []struct {
	name    string
	measure func(bench) ([]figure, error)
}{
	{"speed", bench.speed},
	{"base", bench.againstBase},
	{"scale", bench.scale},
	{"jobs", bench.jobs},
	{"memory", bench.memory},
	{"programs", bench.programs},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	only := flag.String("only", "speed,base,scale,jobs,memory,programs", "the measurements to take")
	base := flag.String("base", "", "an older sim binary, to compare CPU with")
	flag.Parse()
	if flag.NArg() != 1 {
		return errors.New("usage: bench [-only NAME,...] [-base OLD_SIM] SIM")
	}
	b := bench{base: *base}
	if b.sim, err = filepath.Abs(flag.Arg(0)); err != nil { // some suites work in other folders
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "azsim-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()

	measured := false
	for _, suite := range suites {
		if !slices.Contains(strings.Split(*only, ","), suite.name) {
			continue
		}
		figures, err := suite.measure(b)
		if err != nil {
			return fmt.Errorf("%s: %w", suite.name, err)
		}
		for _, f := range figures {
			fmt.Printf("%-46s %8.2f  goal %-7s  %s\n", f.name, f.value, f.goal, f.from)
		}
		measured = true
	}
	if !measured {
		return fmt.Errorf("-only %s names no measurement", *only)
	}
	return nil
}
