package shell

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/input"
)

// console reads lines from a terminal or a pipe. It reads on a goroutine of its
// own, outside the simulation, and only when asked: a terminal is raw only while
// the prompt shows, so that Ctrl-C interrupts a running command.
type console struct {
	out      io.Writer
	terminal *term.Terminal // nil for a pipe
	history  *history
	fd       int

	asked chan question
	typed chan typedLine
	// waiting stays set if a signal ends the run while the prompt is showing.
	waiting bool

	mu     sync.Mutex
	cooked *term.State // set while the terminal is raw
}

type question struct {
	prompt string
	words  vocabulary
}

type typedLine struct {
	text string
	err  error
}

func newConsole(config Config) *console {
	c := &console{out: config.Out, asked: make(chan question, 1), typed: make(chan typedLine, 1)}
	var read func(question) (string, error)
	if isTerminal(config.In) && isTerminal(config.Out) {
		c.fd = int(config.In.(*os.File).Fd())
		c.terminal = term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{&keyboard{in: config.In}, config.Out}, "")
		c.history = loadHistory(config.HistoryFile)
		c.terminal.History = c.history
		c.out, read = c.terminal, c.readTerminal
	} else {
		read = c.pipeReader(config.In)
	}
	go func() {
		for q := range c.asked {
			text, err := read(q)
			c.typed <- typedLine{text, err}
		}
	}()
	return c
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (c *console) interactive() bool { return c.terminal != nil }

// Write prints above the prompt, if one is showing.
func (c *console) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.out.Write(text)
}

// ask shows the prompt. The answer comes on lines.
func (c *console) ask(prompt string, words vocabulary) {
	if !c.waiting {
		c.waiting = true
		c.asked <- question{prompt, words}
	}
}

// setPrompt changes the prompt that is showing, as when kubectl has moved the clock.
func (c *console) setPrompt(prompt string) {
	if c.interactive() {
		c.terminal.SetPrompt(prompt)
		_, _ = c.Write(nil) // redraws it
	}
}

func (c *console) lines() <-chan typedLine { return c.typed }

func (c *console) close() {
	close(c.asked)
	c.cook()
}

func (c *console) cook() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cooked != nil {
		_ = term.Restore(c.fd, c.cooked) // it fails only once the terminal has gone
		c.cooked = nil
	}
}

func (c *console) readTerminal(q question) (string, error) {
	cooked, err := term.MakeRaw(c.fd)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	c.cooked = cooked
	c.mu.Unlock()
	defer c.cook()
	if width, height, err := term.GetSize(c.fd); err == nil && width > 0 {
		_ = c.terminal.SetSize(width, height) // a failure to write shows in ReadLine
	}
	c.terminal.SetPrompt(q.prompt)
	c.terminal.AutoCompleteCallback = func(line string, cursor int, key rune) (string, int, bool) {
		if key != '\t' {
			return "", 0, false
		}
		completed, choices := q.words.complete(line[:cursor])
		if len(choices) > 0 {
			_, _ = fmt.Fprintln(c, wrap(strings.Join(choices, " ")))
		}
		return completed + line[cursor:], len(completed), true
	}
	line, err := c.terminal.ReadLine()
	if errors.Is(err, io.EOF) {
		_, _ = fmt.Fprintln(c)
	}
	return line, err
}

// record takes a line that was read, less its secrets. A terminal's goes to the history
// file, and a pipe's is echoed after its prompt, so that the output reads as a transcript.
func (c *console) record(prompt, line string) {
	if c.interactive() {
		c.history.save(line)
	} else {
		_, _ = fmt.Fprintln(c, prompt+format.Printable(line))
	}
}

func (c *console) pipeReader(in io.Reader) func(question) (string, error) {
	scanner := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, input.MaxSize)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
			return end + 1, data[:end], nil
		}
		return bufio.ScanLines(data, atEOF)
	})
	return func(question) (string, error) {
		for scanner.Scan() {
			if line := strings.TrimSpace(scanner.Text()); line != "" {
				return line, nil
			}
		}
		return "", cmp.Or(scanner.Err(), io.EOF)
	}
}

// keyboard makes Ctrl-C clear the line. Left alone, term takes it for the end of input.
type keyboard struct {
	in      io.Reader
	pending string
}

func (k *keyboard) Read(buffer []byte) (int, error) {
	const interrupt, toEndThenErase = "\x03", "\x05\x15"
	if k.pending == "" {
		n, err := k.in.Read(buffer)
		if n == 0 {
			return 0, err
		}
		k.pending = strings.ReplaceAll(string(buffer[:n]), interrupt, toEndThenErase)
	}
	n := copy(buffer, k.pending)
	k.pending = k.pending[n:]
	return n, nil
}
