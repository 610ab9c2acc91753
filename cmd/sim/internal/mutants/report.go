package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

func (v verdict) String() string {
	var fate string
	switch v.fate {
	case unreached:
		fate = "unreached"
	case unchanged:
		fate = fmt.Sprintf("changed nothing in %d runs", v.runs)
	case retimed:
		fate = fmt.Sprintf("changed only timing in %d runs, first on seed %d", v.runs, v.seed)
	case survived:
		fate = fmt.Sprintf("SURVIVED %d runs; changed requests on seed %d", v.runs, v.seed)
	case caught:
		fate = fmt.Sprintf("caught by %s on seed %d, in run %d", v.outcome.Invariant, v.seed, v.runs)
	}
	return fmt.Sprintf("%s: `%s`: %s", v.site, v.source, fate)
}

type tally [caught + 1]int

func tallyOf(verdicts []verdict, operators ...operator) (t tally) {
	for _, v := range verdicts {
		if slices.Contains(operators, v.operator) {
			t[v.fate]++
		}
	}
	return t
}

func share(part, whole int) string {
	if whole == 0 {
		return "0 of 0"
	}
	return fmt.Sprintf("%d of %d (%d%%)", part, whole, 100*part/whole) // rounded down
}

func (r result) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) } // a Builder never fails
	for _, b := range r.failing {
		row("seed %d was left out, since it fails %s without any mutant", b.seed, b.Invariant)
	}
	for _, v := range r.verdicts {
		if v.fate == survived || v.fate == retimed {
			row("%s", v)
		}
	}
	row("\nMUTANTS\tUNREACHED\tNO CHANGE\tONLY TIMING\tSURVIVED\tCAUGHT")
	counts := func(name operator, t tally) {
		row("%s\t%d\t%d\t%d\t%d\t%d", name, t[unreached], t[unchanged], t[retimed], t[survived], t[caught])
	}
	for _, op := range operators {
		counts(op, tallyOf(r.verdicts, op))
	}
	all := tallyOf(r.verdicts, operators...)
	counts("all", all)
	row("\nThe runs reach %s mutants. The sample has %d.", share(r.reachedSites, r.sites), len(r.verdicts))
	row("Caught: %s that change behaviour, or %s if timing counts too.",
		share(all[caught], all[caught]+all[survived]), share(all[caught], all[caught]+all[survived]+all[retimed]))
	_ = table.Flush() // as above
	return text.String()
}
