package shell

import (
	"slices"
	"strconv"

	"github.com/azsim/azsim/internal/script"
)

// sessionName is the file name under which the session's script is parsed.
const sessionName = "session.txtar"

// opening returns the script that the shell starts with.
func opening(config Config) ([]byte, error) {
	text := config.Script
	if text == nil {
		text = []byte("format 1\n")
	}
	lines := []script.Line{{Verb: "seed", Args: []string{strconv.FormatUint(config.Seed, 10)}}}
	for _, name := range config.Defects {
		lines = append(lines, script.Line{Verb: "defect", Args: []string{string(name)}})
	}
	return withHeader(text, lines...)
}

// edit changes the lines of a self-contained script.
func edit(text []byte, change func([]script.Line) []script.Line) ([]byte, error) {
	file, err := script.Parse(sessionName, text)
	if err != nil {
		return nil, err
	}
	file.Lines = change(file.Lines)
	return script.Format(file), nil
}

// headerSize counts the lines before the first command.
func headerSize(lines []script.Line) int {
	for i, line := range lines {
		if !slices.Contains([]string{"format", "world", "seed", "defect", "explored", "set", script.BinaryVerb}, line.Verb) {
			return i
		}
	}
	return len(lines)
}

// withHeader adds lines at the end of the header. A seed replaces the old one.
func withHeader(text []byte, added ...script.Line) ([]byte, error) {
	return edit(text, func(lines []script.Line) []script.Line {
		for _, line := range added {
			if line.Verb == "seed" {
				lines = slices.DeleteFunc(lines, func(old script.Line) bool { return old.Verb == "seed" })
			}
			lines = slices.Insert(lines, headerSize(lines), line)
		}
		return lines
	})
}

// withoutLast drops the last command, and reports whether there was one.
func withoutLast(text []byte) (shorter []byte, dropped bool, err error) {
	shorter, err = edit(text, func(lines []script.Line) []script.Line {
		if dropped = len(lines) > headerSize(lines); dropped {
			return lines[:len(lines)-1]
		}
		return lines
	})
	return shorter, dropped, err
}

// ApplyOnly cuts a manifest's scenario down to the applying of it, since the rest
// would delete what the user came to look at.
func ApplyOnly(text []byte) ([]byte, error) {
	file, err := script.Parse(sessionName, text)
	if err != nil {
		return nil, err
	}
	const afterApply = 3 // await ready, delete cluster, await gone
	file.Summary, file.Lines = "", file.Lines[:len(file.Lines)-afterApply]
	return script.Format(file), nil
}
