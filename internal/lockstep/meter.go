package lockstep

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	// longBuild is the number of packages past which a build is worth a word of warning.
	longBuild     = 20
	meterInterval = 10 * time.Second
)

// A meter reads what `go build -v` prints: it counts the packages, and keeps the rest.
type meter struct {
	name     string
	out      io.Writer
	unread   []byte
	compiled int
	told     time.Time
	other    []string
}

func (m *meter) Write(p []byte) (int, error) {
	m.unread = append(m.unread, p...)
	for {
		line, rest, whole := bytes.Cut(m.unread, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		m.read(string(line))
		m.unread = rest
	}
}

func (m *meter) read(line string) {
	if strings.ContainsAny(line, " \t") {
		m.other = append(m.other, line)
		return
	}
	switch m.compiled++; {
	case m.compiled == longBuild:
		m.tell("the first build compiles every package that it imports, which can take minutes")
	case m.compiled > longBuild && time.Since(m.told) > meterInterval:
		m.tell(fmt.Sprintf("%d packages so far, now %s", m.compiled, line))
	}
}

func (m *meter) tell(news string) {
	m.told = time.Now()
	_, _ = fmt.Fprintf(m.out, "building %s: %s\n", m.name, news) // the build matters more than its progress
}

// messages returns what the go command had to say, such as a compiler's errors.
func (m *meter) messages() string { return strings.Join(m.other, "\n") }
