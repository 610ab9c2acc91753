// Package format writes times, commands and untrusted text for a person to read.
package format

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// Clock formats a time since the start of a run as minutes and seconds, to a
// width that lines up in a column.
func Clock(at time.Duration) string {
	return fmt.Sprintf("%3d:%02d.%03d", at/time.Minute, at%time.Minute/time.Second, at%time.Second/time.Millisecond)
}

// Printable keeps text from a manifest or a log on its line, and keeps it from
// sending commands to the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// PrintableLines is Printable for text that may keep its newlines and tabs.
func PrintableLines(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, text)
}

// Span formats a duration to the precision that a reader cares about.
func Span(d time.Duration) string {
	switch {
	case d >= 10*time.Second:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Millisecond).String()
	}
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command joins words into a line that a POSIX shell splits into those words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// FirstLine returns text up to its first newline.
func FirstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
