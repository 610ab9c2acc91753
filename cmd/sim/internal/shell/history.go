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
	path string
	// Both are oldest first. The up arrow recalls lines as they were typed; the file has no secrets.
	lines, saved []string
}

func loadHistory(path string) *history {
	data, _ := os.ReadFile(path)
	lines := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	return &history{path: path, lines: lines, saved: slices.Clone(lines)}
}

func (h *history) Len() int { return len(h.lines) }

func (h *history) At(age int) string { return h.lines[len(h.lines)-1-age] }

func (h *history) Add(line string) { h.lines = withLine(h.lines, line) }

func (h *history) save(line string) {
	if h.saved = withLine(h.saved, line); h.path != "" {
		_ = output.WriteFile(h.path, []byte(strings.Join(h.saved, "\n")+"\n"), 0o600)
	}
}

func withLine(lines []string, line string) []string {
	if strings.TrimSpace(line) != "" {
		lines = slices.Compact(append(lines, line))
	}
	return lines[max(len(lines)-historySize, 0):]
}
