package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// programs compares the example operator as a program with the same code linked, and with the Cluster API world.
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
		as := func(how string) cost {
			return func() (float64, error) {
				in, err := invoke("./compare/compare", how, strconv.Itoa(story.minutes), strconv.Itoa(story.runs))
				return in.cpuPerRun(), err
			}
		}
		name := fmt.Sprintf("CPU, program / linked, kept for %d min", story.minutes)
		f, err := manyMeans.compare(name, "<= 1.5", as("./manager"), as("linked"))
		if err != nil {
			return nil, err
		}
		figures = append(figures, f)
	}
	short, err := fewMedians.compare("CPU, short bare run / "+lifecycle, "<= 0.2", b.shortRun(module), lifecycleCost(b.sim))
	return append(figures, short), err
}

// shortRun is the example's own script, with a program that is already built.
func (b bench) shortRun(module string) cost {
	script := fmt.Sprintf(`world bare
install %[1]s/dist/install.yaml manager=%[1]s/manager
outside put resourceGroups/shop '{location: eastus}'
apply %[1]s/config/samples/web.yaml
advance 30s
delete publicaddress/web
await publicaddress count=0
`, filepath.Base(module))
	return func() (float64, error) {
		in, err := b.runScript(b.sim, script, 4*samples)
		return in.cpuPerRun(), err
	}
}

// buildExample builds the example both ways, in a copy of its module that requires this one.
func (b bench) buildExample() (module string, err error) {
	module = filepath.Join(b.scratch, "example")
	root, err := filepath.Abs(".")
	err = errors.Join(err,
		os.CopyFS(module, os.DirFS("examples/address-operator")),
		os.CopyFS(filepath.Join(module, "compare"), os.DirFS("cmd/sim/internal/bench/testdata/compare")))
	for _, words := range [][]string{
		{b.sim, "build", "-o", "manager", "./cmd"},
		{"go", "mod", "edit", "-require=github.com/azsim/azsim@v0.0.0", "-replace=github.com/azsim/azsim=" + root},
		{"sort", "-u", "-o", "go.sum", "go.sum", filepath.Join(root, "go.sum")},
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
