package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/azsim/azsim/internal/glob"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios/internal/condition"
)

// Bounds that keep a slip of the finger from overflowing the clock or the memory.
const (
	maxDuration = 7 * 24 * time.Hour
	maxNumber   = 1_000_000
)

// optionWord matches KEY=VALUE, and count's comparisons.
var optionWord = regexp.MustCompile(`^([A-Za-z][\w-]*)[<>]?=`)

// arguments hands out the words of a command. The first mistake sticks, so a
// parse function takes all it wants and need not check as it goes; words that
// it leaves are refused.
type arguments struct {
	known *vocabulary
	words []string
	keys  []string // the options asked for
	err   error
}

func (a *arguments) failf(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

// check records err, if there is one.
func (a *arguments) check(err error) {
	if a.err == nil {
		a.err = err
	}
}

func (a *arguments) take(i int) string {
	word := a.words[i]
	a.words = slices.Delete(a.words, i, i+1)
	return word
}

// wordIf takes the next word that is not an option, if accept likes it.
func (a *arguments) wordIf(accept func(string) bool) (string, bool) {
	i := slices.IndexFunc(a.words, func(word string) bool { return !optionWord.MatchString(word) })
	if i < 0 || !accept(a.words[i]) {
		return "", false
	}
	return a.take(i), true
}

// optionalWord takes the next word that is not an option, or returns "".
func (a *arguments) optionalWord() string {
	word, _ := a.wordIf(func(word string) bool { return word != "" })
	return word
}

// word takes the next word that is not an option. What names it in the error.
func (a *arguments) word(what string) string {
	word := a.optionalWord()
	if word == "" {
		a.failf("%s is missing", what)
	}
	return word
}

// oneOf takes the next word if it is one of choices, in any case, and returns
// that choice or "".
func (a *arguments) oneOf(choices ...string) string {
	i := -1
	a.wordIf(func(word string) bool {
		i = slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, word) })
		return i >= 0
	})
	if i < 0 {
		return ""
	}
	return choices[i]
}

// choice takes the next word, which must be one of choices.
func (a *arguments) choice(what string, choices ...string) string {
	chosen := a.oneOf(choices...)
	if chosen == "" {
		word := a.word(what)
		a.failf("unknown %s %.40q%s", what, word, input.Suggest(word, choices))
	}
	return chosen
}

// rest takes every remaining word. Take the options first.
func (a *arguments) rest() []string {
	words := a.words
	a.words = nil
	return words
}

// number takes a whole number that is not negative.
func (a *arguments) number(what string) int {
	n, err := parseNumber(a.word(what))
	a.check(err)
	return n
}

// prefixed takes the word that starts with prefix, and returns the rest of it.
func (a *arguments) prefixed(prefix string) (string, bool) {
	starts := func(word string) bool { return strings.HasPrefix(word, prefix) }
	i := slices.IndexFunc(a.words, starts)
	if i < 0 {
		return "", false
	}
	value := a.take(i)[len(prefix):]
	if slices.ContainsFunc(a.words, starts) {
		a.failf("%s is given twice", prefix)
	}
	return value, true
}

func (a *arguments) lookup(key string) (string, bool) {
	a.keys = append(a.keys, key)
	return a.prefixed(key + "=")
}

// option takes the value of KEY=VALUE.
func (a *arguments) option(key, fallback string) string {
	return parsedOption(a, key, fallback, func(text string) (string, error) { return text, nil })
}

func (a *arguments) duration(key string, fallback time.Duration) time.Duration {
	return parsedOption(a, key, fallback, parseDuration)
}

func (a *arguments) integer(key string, fallback int) int {
	return parsedOption(a, key, fallback, parseNumber)
}

// pattern takes an option whose value may be a pattern. The default matches all.
func (a *arguments) pattern(key string) pattern {
	return parsedOption(a, key, "*", parsePattern)
}

func parsedOption[T any](a *arguments, key string, fallback T, parse func(string) (T, error)) T {
	text, given := a.lookup(key)
	if !given {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		a.failf("%s: %w", key, err)
	}
	return value
}

// isExpression tells CEL from a name, so that the names before it can be optional.
func isExpression(word string) bool {
	return strings.HasPrefix(word, "self.") || strings.ContainsAny(word, " =<>!(")
}

// expression takes a CEL expression, or returns nil.
func (a *arguments) expression() *condition.Condition {
	text, given := a.wordIf(isExpression)
	if !given {
		return nil
	}
	compiled, err := condition.Compile(text)
	a.check(err)
	return compiled
}

// name takes the next word unless it is an expression.
func (a *arguments) name() (string, bool) {
	return a.wordIf(func(word string) bool { return !isExpression(word) })
}

func (a *arguments) refuseLeftovers() {
	if len(a.words) == 0 {
		return
	}
	if match := optionWord.FindStringSubmatch(a.words[0]); match != nil {
		a.failf("unknown option %.40q%s", match[1], input.Suggest(match[1], a.keys))
	}
	a.failf("unexpected %.40q", a.words[0])
}

func parseNumber(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > maxNumber {
		return 0, fmt.Errorf("%.40q is not a whole number from 0 to %d", text, maxNumber)
	}
	return n, nil
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > maxDuration {
		return 0, fmt.Errorf("%.40q is not a duration such as 90s or 1h30m, of at most a week", text)
	}
	return d, nil
}

// pattern is a checked pattern for path.Match, in lower case.
type pattern string

func parsePattern(text string) (pattern, error) {
	return pattern(strings.ToLower(text)), glob.Check(text)
}

// isPlain reports whether p has no wildcard, and so can be checked for spelling.
func (p pattern) isPlain() bool { return glob.IsPlain(string(p)) }

func (p pattern) matches(text string) bool { return glob.Match(string(p), text) }
