// Command defectcheck proves that the simulator finds every registered defect.
//
//	go run ./cmd/sim/internal/defectcheck [-explore | -generate] [-seeds N] SIM [DEFECT]...
//
// For each defect it searches seeds until the defect's scenario fails for the
// reason that testdata/defects.txt states, on a seed that passes without the
// defect. It pins no seed, because a seed's run is stable for one build only.
//
// With -explore it lets `sim explore` find each defect instead, checks the saved
// file, and prints a table of what found each.
//
// With -generate it gives `sim explore --generate` no scenario, and prints what each
// defect took to find and to shrink, and the medians.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"

	"github.com/azsim/azsim/controllers/defect"
)

func main() {
	var c checker
	explore := flag.Bool("explore", false, "find each defect by exploring, and print a table")
	generate := flag.Bool("generate", false, "find each defect in generated workloads, and print a table")
	reasons := flag.String("reasons", "testdata/defects.txt", "the `file` that states why each scenario fails")
	jobs := flag.Int("jobs", runtime.GOMAXPROCS(0), "defects to check at a time")
	flag.IntVar(&c.seeds, "seeds", 100, "the most seeds to try for one defect")
	flag.IntVar(&c.replays, "replays", 10, "with -explore, how often to replay each saved failure")
	flag.BoolVar(&c.envtest, "envtest", true, "with -explore, replay each saved failure on envtest too")
	flag.StringVar(&c.scenario, "scenario", "", "with -explore, the scenario to explore in place of each defect's own")
	flag.StringVar(&c.out, "out", "out/defects", "the `folder` for saved failures")
	flag.Parse()
	if flag.NArg() == 0 || *explore && *generate || *jobs < 1 {
		fmt.Fprintln(os.Stderr, "usage: defectcheck [flags] SIM [DEFECT]...")
		flag.PrintDefaults()
		os.Exit(2)
	}
	c.sim = flag.Arg(0)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	check := c.search
	if *explore {
		check = c.explore
		fmt.Println(tableHeader)
	}
	var costs tally
	if *generate {
		check = func(ctx context.Context, d defect.Defect) (string, error) { return c.generate(ctx, d, &costs) }
		fmt.Println(generatedHeader)
	}
	err := c.readReasons(*reasons)
	if err == nil {
		err = checkAll(ctx, flag.Args()[1:], *jobs, check)
	}
	if stop(); *generate {
		fmt.Println("\n" + costs.String())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// checkAll checks the named defects, or all, and prints a line for each in order.
func checkAll(ctx context.Context, names []string, jobs int, check func(context.Context, defect.Defect) (string, error)) error {
	chosen, err := defect.Parse(names...)
	if err != nil {
		return err
	}
	defects := slices.DeleteFunc(defect.All(), func(d defect.Defect) bool { return len(names) > 0 && !chosen.Has(d.Name) })
	type verdict struct {
		line string
		err  error
	}
	verdicts := make(chan chan verdict, len(defects))
	go func() {
		defer close(verdicts)
		busy := make(chan struct{}, jobs)
		for _, d := range defects {
			busy <- struct{}{}
			done := make(chan verdict, 1)
			verdicts <- done
			go func() {
				line, err := check(ctx, d)
				if err != nil {
					err = fmt.Errorf("FAIL %s: %w", d.Name, err)
				}
				done <- verdict{line, err}
				<-busy
			}()
		}
	}()
	var failures []error
	for done := range verdicts {
		if v := <-done; v.err != nil {
			failures = append(failures, v.err)
		} else {
			fmt.Println(v.line)
		}
	}
	return errors.Join(failures...)
}
