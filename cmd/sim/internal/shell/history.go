package shell

import (
	"os"
	"slices"
	"strings"

	"github.com/azsim/azsim/internal/output"
)

const historySize = 500

// history is a term.History that lasts from one use of the shell to the next. It is a convenience,
// so a file that cannot be read or written is no error.
type history struct {
	path  string
	lines []string // oldest first
}

func loadHistory(path string) *history {
	data, _ := os.ReadFile(path)
	return &history{path: path, lines: strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })}
}

func (h *history) Len() int { return len(h.lines) }

func (h *history) At(age int) string { return h.lines[len(h.lines)-1-age] }

func (h *history) Add(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	h.lines = slices.Compact(append(h.lines, line))
	h.lines = h.lines[max(len(h.lines)-historySize, 0):]
	if h.path != "" {
		_ = output.WriteFile(h.path, []byte(strings.Join(h.lines, "\n")+"\n"), 0o600)
	}
}
