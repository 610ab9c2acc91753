package report

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/redact"
)

// What a failure report shows of the logs.
const (
	mostLogs       = 3
	mostLogLines   = 8
	mostLogColumns = 400
)

// processLog is what one process had logged by the time of a failure.
type processLog struct {
	process   string
	lines     []trace.Event
	lastError int // an index in lines, or -1
}

// logsOfConcern returns the logs of the processes that the failure names, then of
// those behind its causes, latest first, and then of any that logged an error.
func (r *Run) logsOfConcern(causes []cause) []*processLog {
	logs := map[string]*processLog{}
	var named, acting, erring []string
	words := r.Failure.words()
	for i, e := range r.Trace {
		// A program's last lines may follow the step that failed.
		if last := r.Failure.Event; last >= 0 && i > last && e.At > r.Trace[last].At {
			break
		}
		if e.Kind != trace.KindLog {
			continue
		}
		log := logs[e.Actor]
		if log == nil {
			log = &processLog{process: e.Actor, lastError: -1}
			if logs[e.Actor] = log; words[strings.ToLower(e.Actor)] {
				named = append(named, e.Actor)
			}
		}
		if describe.Failed(e) {
			if log.lastError < 0 {
				erring = append(erring, e.Actor)
			}
			log.lastError = len(log.lines)
		}
		log.lines = append(log.lines, e)
	}
	for _, c := range slices.Backward(causes) {
		acting = append(acting, r.Trace[c.event].Actor)
	}
	var chosen []*processLog
	choose := func(processes []string) {
		for _, process := range processes {
			if log := logs[process]; log != nil && len(chosen) < mostLogs && !slices.Contains(chosen, log) {
				chosen = append(chosen, log)
			}
		}
	}
	if choose(slices.Concat(named, acting, erring)); len(chosen) == 0 { // perhaps the failure is that nobody acted
		choose(slices.Sorted(maps.Keys(logs)))
	}
	return chosen
}

// tail returns the last lines, with the last error first if it came before them.
func (l *processLog) tail(redactor *redact.Redactor) []string {
	show := func(e trace.Event) string {
		return format.Clock(e.At) + "  " + clip(describe.LogText(e, redactor))
	}
	var lines []string
	next := len(l.lines) - 1
	for next >= 0 && len(lines) < mostLogLines {
		e, times := l.lines[next], 0
		for ; next >= 0 && l.lines[next].Detail == e.Detail; next-- {
			times++
		}
		lines = append(lines, show(e)+repeated(times))
	}
	if l.lastError >= 0 && l.lastError <= next {
		if l.lastError < next {
			lines = append(lines, "       ...")
		}
		lines = append(lines, show(l.lines[l.lastError]))
	}
	slices.Reverse(lines)
	return lines
}

// clip shortens a line that has been redacted. Before that, it could cut a secret in two.
func clip(line string) string {
	if letters := []rune(line); len(letters) > mostLogColumns {
		return string(letters[:mostLogColumns]) + "..."
	}
	return line
}

// A story tells so many errors of one process in each period.
const (
	mostErrors  = 5
	errorPeriod = 10 * time.Minute
)

// errorLimit picks the errors of one process that a story tells.
type errorLimit struct {
	since time.Duration
	told  map[string]bool
	full  bool
}

// varying matches what differs between repeats of an error: times, counts and IDs.
var varying = regexp.MustCompile(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|\d+`)

// tell returns what to say of an error line, which is nothing for a repeat.
func (l *errorLimit) tell(e trace.Event, redactor *redact.Redactor) string {
	if l.told == nil || e.At-l.since >= errorPeriod {
		*l = errorLimit{since: e.At, told: map[string]bool{}}
	}
	shape := varying.ReplaceAllString(e.Detail, "")
	switch {
	case l.full || l.told[shape]:
		return ""
	case len(l.told) == mostErrors:
		l.full = true
		return "logs more errors, which are left out until " + strings.TrimSpace(format.Clock(l.since+errorPeriod))
	default:
		l.told[shape] = true
		return "log " + clip(describe.LogText(e, redactor))
	}
}
