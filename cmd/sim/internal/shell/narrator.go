package shell

import (
	"io"
	"strings"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
)

// narrator tells a run at a level of detail that can change. A report.Narrator
// remembers what it has seen, so each level has one, and all see every event.
type narrator struct {
	out    io.Writer
	logs   bool
	detail report.Detail
	levels []*report.Narrator

	silent   bool
	atPrompt bool // the user knows what they typed, so lines are not told
}

func newNarrator(out io.Writer, logs bool) *narrator {
	return &narrator{out: out, logs: logs, detail: report.Story}
}

// level is the writer of one level's Narrator.
type level struct {
	*narrator
	own report.Detail
}

func (l level) Write(text []byte) (int, error) {
	if l.silent || l.detail != l.own {
		return len(text), nil
	}
	return l.out.Write(text)
}

// restart begins a new run, in silence if it is a replay.
func (n *narrator) restart(replaying bool) {
	n.silent, n.atPrompt, n.levels = replaying, false, nil
	for detail := report.Nothing; detail <= report.Everything; detail++ {
		narrator := report.NewNarrator(level{n, detail}, detail, false)
		narrator.Logs, n.levels = n.logs, append(n.levels, narrator)
	}
}

func (n *narrator) resume()  { n.silent, n.atPrompt = false, true }
func (n *narrator) silence() { n.silent = true }

// tellAll tells every event until the function that it returns is called.
func (n *narrator) tellAll() (restore func()) {
	usual := n.detail
	n.detail = report.Everything
	return func() { n.detail = usual }
}

func (n *narrator) observe(e trace.Event) {
	if n.atPrompt && e.Kind == trace.KindNote && strings.HasPrefix(e.Detail, "> ") {
		return
	}
	for detail, narrator := range n.levels {
		// Formatting every event is slow, and Everything needs only a few to learn secrets.
		teaches := e.IsWrite() || e.Kind == trace.KindARM || e.Kind == trace.KindSecret
		if report.Detail(detail) != report.Everything || n.detail == report.Everything || teaches {
			narrator.Observe(e)
		}
	}
}
