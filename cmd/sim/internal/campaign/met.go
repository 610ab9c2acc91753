package campaign

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/script"
)

// Met lists, each once, the things that happened in one run. Added up, they show
// what a campaign has tested, and so what it has not.
type Met []Encounter

// An Encounter is one sort of thing that happened.
type Encounter struct {
	Sort Sort
	// Process is whom it happened to. It is empty for an action, which is done to the world.
	Process string
	What    string
}

// A Sort is a column or a table of the summary.
type Sort int

// The sorts of encounter.
const (
	ran        Sort = iota // the process was started; What is empty
	action                 // a line of the script changed something
	fault                  // a fault fired
	azureError             // Azure refused a request, or an operation failed
	unjudged               // a note says that some invariants could not judge the run
)

func metIn(events []trace.Event) Met {
	var met Met
	add := func(sort Sort, process, what string) {
		if e := (Encounter{sort, process, what}); !slices.Contains(met, e) {
			met = append(met, e)
		}
	}
	doing := "" // the action of the line that is running; it counts unless the line fails
	finishLine := func() {
		if doing != "" {
			add(action, "", doing)
		}
	}
	for _, e := range events {
		switch {
		case e.Kind == trace.KindNote && strings.HasPrefix(e.Detail, "> "):
			finishLine()
			doing = actionOf(e.Detail[len("> "):])
		case e.Kind == trace.KindNote && lineFailed.MatchString(e.Detail):
			doing = ""
		case e.Kind == trace.KindNote && strings.HasPrefix(e.Detail, "not judged: "):
			add(unjudged, "", e.Detail)
		case e.Kind == trace.KindProcess && e.Verb == trace.VerbStart:
			add(ran, e.Actor, "")
		case e.Kind == trace.KindFault:
			add(fault, e.Actor, e.Verb)
		// That fault names nobody. Those whose watches it broke hear of it.
		case e.Kind == trace.KindWatch && e.Verb == "CLOSED" && slices.Contains(met, Encounter{fault, "", string(harness.FaultWatchBreak)}):
			add(fault, e.Actor, string(harness.FaultWatchBreak))
		case e.Kind == trace.KindARM && e.ARM.Status >= http.StatusBadRequest:
			code := gjson.GetBytes(e.ARM.ReplyBody, "[error.code,code].0").Str // AKS leaves out the envelope
			add(azureError, e.Actor, strings.TrimSpace(fmt.Sprint(e.ARM.Status, " ", code)))
		case e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.OperationEnded && e.Azure.Status != "Succeeded":
			add(azureError, e.Actor, strings.TrimSpace(e.Azure.Status+" "+e.Azure.ErrorCode))
		}
	}
	finishLine()
	return met
}

var (
	// lineFailed matches the notes that follow a line which failed under `try`, or ended an explored script.
	lineFailed = regexp.MustCompile(`^failed: |so it ends here: `)
	// prefixes matches `try`, `bundled` and `repeat`, with what belongs to them.
	prefixes = regexp.MustCompile(`^(try\s+|bundled\s+|repeat\s+\d+\s+(every=\S+\s+)?)*`)
	// patchKey matches a key that opens a mapping, so those on the way to a patch's first field.
	patchKey = regexp.MustCompile(`\{\s*"?(\w+)"?\s*:`)
)

// longWait lets resyncs pass, and so is an action.
const longWait = 10 * time.Minute

// actionOf names what a line does, less names and numbers: "scale machinepool". It
// returns "" for a line that only waits a little, looks or injects a fault.
func actionOf(text string) string {
	line, err := script.ParseLine(prefixes.ReplaceAllString(text, ""))
	if err != nil {
		return ""
	}
	if line.Verb == "move" {
		return line.Verb
	}
	if len(line.Args) == 0 {
		return ""
	}
	first, _, _ := strings.Cut(line.Args[0], "/") // the kind, process or form
	switch line.Verb {
	case "apply":
		return line.Verb + " " + path.Base(line.Args[0])
	case "advance":
		if d, err := time.ParseDuration(first); err == nil && d >= longWait {
			return line.Verb + " " + first
		}
		return ""
	case "scale", "annotate", "label", "delete", "crash", "restart", "terminate", "upgrade", "autoscaler", "outside":
		return line.Verb + " " + first
	case "patch":
		var keys []string
		for _, key := range patchKey.FindAllStringSubmatch(strings.Join(line.Args, " "), 4) {
			keys = append(keys, key[1])
		}
		return line.Verb + " " + first + " " + strings.Join(keys, ".")
	default:
		return ""
	}
}

// A tally counts the runs in which each thing was met.
type tally map[Encounter]int

func (t *tally) add(met Met) {
	if *t == nil {
		*t = tally{}
	}
	for _, e := range met {
		(*t)[e]++
	}
}

// of returns the encounters of a sort, the most frequent first.
func (t tally) of(sort Sort) []Encounter {
	all := slices.DeleteFunc(slices.Collect(maps.Keys(t)), func(e Encounter) bool { return e.Sort != sort })
	slices.SortFunc(all, func(a, b Encounter) int {
		return cmp.Or(t[b]-t[a], cmp.Compare(a.Process, b.Process), cmp.Compare(a.What, b.What))
	})
	return all
}

// lines lists what a process met of one sort, each with its number of runs, wrapped to a width.
func (t tally) lines(sort Sort, process string) []string {
	const width = 80
	var lines []string
	for _, e := range t.of(sort) {
		item, last := fmt.Sprintf("%s (%d)", e.What, t[e]), len(lines)-1
		switch {
		case e.Process != process:
		case last >= 0 && len(lines[last])+len(item) < width:
			lines[last] += ", " + item
		default:
			lines = append(lines, item)
		}
	}
	return lines
}

func (t tally) write(row func(format string, args ...any)) {
	if len(t) == 0 {
		return
	}
	list := func(who, heading string, lines []string) {
		for _, line := range lines {
			row("%s\t%s\t%s", who, heading, line)
			who, heading = "", ""
		}
	}
	row("WHO\tMET\tWHAT (IN HOW MANY RUNS)")
	list("all", "actions", t.lines(action, ""))
	var spared []string
	for _, e := range t.of(ran) {
		faults, refusals := t.lines(fault, e.Process), t.lines(azureError, e.Process)
		if len(faults)+len(refusals) == 0 {
			spared = append(spared, e.Process)
		}
		list(e.Process, "faults", faults)
		list(e.Process, "Azure errors", refusals)
	}
	if len(spared) > 0 {
		row("met no fault and no Azure error: %s", strings.Join(spared, ", "))
	}
	for _, e := range t.of(unjudged) {
		row("%s (%s)", e.What, count(t[e], "run"))
	}
	row("")
}
