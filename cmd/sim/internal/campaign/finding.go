package campaign

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/output"
	"github.com/azsim/azsim/internal/script"
)

// A Finding is one cause of failure, shown by the first run that met it.
type Finding struct {
	// Violation is what the saved file fails with.
	report.Violation
	// Detail is the full report of that failure.
	Detail string
	Saved  string
	// Commands are the lines of the saved file.
	Commands []script.Line
	// Runs are all that failed in this way.
	Runs []RunID
	// Spent is the number of runs that confirming and shrinking took.
	Spent int
	// Unfinished says why shrinking stopped early, if it did.
	Unfinished string
}

// RunID names a run.
type RunID struct {
	Scenario string
	Seed     uint64
}

// pursue returns the finding that a failed run belongs to. If the cause is new,
// the run is confirmed, shrunk and saved. Whatever ends that early, the smallest
// file so far is kept.
func (c *campaign) pursue(ctx context.Context, t trial) (*Finding, error) {
	join := func(f *Finding) *Finding {
		f.Runs = append(f.Runs, RunID{t.draft.name, t.draft.seed})
		return f
	}
	if known := c.findings[causeOf(t.draft, t.outcome)]; known != nil {
		return join(known), nil
	}
	s := &shrinker{ctx: ctx, watcher: c.Watcher, best: t.draft, outcome: t.outcome, budget: c.Plans.ShrinkRuns, finding: &Finding{}}
	if !t.outcome.lost() {
		if s.runner, s.err = c.take(ctx); s.err == nil {
			defer s.runner.Release()
			s.confirm()
		}
	}
	cause := causeOf(t.draft, s.outcome)
	if known := c.findings[cause]; known != nil {
		return join(known), nil // it was nondeterminism again
	}

	finding, invariant := s.finding, s.outcome.broke()
	finding.Saved = filepath.Join(c.Out, fileName(invariant, cause))
	s.best.summary = fmt.Sprintf("Found by exploring %s: %s.", t.draft.name, invariant)
	if err := s.save(); err != nil {
		return nil, err
	}
	if t.outcome.lost() {
		log := strings.TrimSuffix(finding.Saved, ".txtar") + ".log"
		if err := output.WriteFile(log, []byte(t.outcome.Detail), 0o666); err != nil {
			return nil, err
		}
		finding.Detail = fmt.Sprintf("%s\nWhat the worker printed is in %s.\n", finding.Message, log)
	} else if invariant != nondeterminism {
		s.shrink()
	}
	if ctx.Err() != nil && s.err != nil {
		finding.Unfinished, s.err = "it was interrupted", nil
	}
	c.findings[cause] = join(finding)
	c.summary.Findings = append(c.summary.Findings, finding)
	if s.err != nil {
		return nil, s.err
	}
	return finding, c.Watcher.Found(finding)
}

// confirm runs the failure again, and makes it nondeterminism if the runs differ.
func (s *shrinker) confirm() {
	job := s.best.job()
	job.Trace = true
	s.finding.Violation = *s.outcome.Record.Violation
	again, ok := s.run(job)
	if !ok {
		return
	}
	difference := "the runs took the same steps"
	if divergence := trace.Diverge(s.outcome.Trace, again.Trace); divergence != nil {
		difference = divergence.String()
	} else if again.broke() == s.outcome.broke() {
		return
	}
	message := fmt.Sprintf("one run %s and the next %s; %s", verdict(s.outcome), verdict(again), difference)
	s.outcome.Detail = fmt.Sprintf("%s\n\nThe first run:\n%s", message, s.outcome.Detail)
	s.outcome.Record.Violation = &report.Violation{Invariant: nondeterminism, Message: message}
}

func verdict(o Outcome) string {
	if o.broke() == "" {
		return "passed"
	}
	return "failed " + o.broke()
}

// shapeWords is how much of a message tells causes apart. Further on come lists
// and quoted errors, which vary.
const shapeWords = 10

var (
	plainWord = regexp.MustCompile(`^[A-Za-z][a-z]*[,:.]?$`)
	notInName = regexp.MustCompile(`[^a-zA-Z0-9-]+`)
)

// causeOf says what failures have in common when one bug is behind them: the
// invariant, and the message less its names, numbers and times.
func causeOf(d draft, o Outcome) string {
	cause := append([]string{o.broke()}, d.defects...)
	switch o.broke() {
	case nondeterminism:
		return strings.Join(append(cause, d.name), " ")
	case expectation:
		lines := d.upTo(o.Line)
		for _, line := range lines[max(len(lines)-1, 0):] {
			cause = append(cause, line.String())
		}
		return strings.Join(append(cause, d.name), " ")
	}
	sentence, _, _ := strings.Cut(o.Record.Violation.Message, "\n")
	sentence, _, _ = strings.Cut(sentence, ";")
	var words []string
	for word := range strings.FieldsSeq(sentence) {
		if plainWord.MatchString(word) && len(words) < shapeWords {
			words = append(words, word)
		}
	}
	return strings.Join(append(cause, words...), " ")
}

// fileName depends on the cause alone, so shards agree on it and their folders merge.
func fileName(invariant, cause string) string {
	sum := sha256.Sum256([]byte(cause))
	return fmt.Sprintf("%s-%x.txtar", notInName.ReplaceAllString(invariant, "-"), sum[:4])
}
