package script

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const typographicQuotes = "“”‘’"

var (
	escape   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\r`, "\r")
)

// ParseLine reads one command. The verb is empty for a blank line or a comment.
func ParseLine(text string) (Line, error) {
	words, err := SplitLine(text)
	if err != nil || len(words) == 0 {
		return Line{}, err
	}
	if words[0] == "" {
		return Line{}, errors.New("the line starts with an empty word where its command should be")
	}
	return Line{Verb: words[0], Args: words[1:], Text: strings.TrimSpace(text)}, nil
}

// SplitLine splits a line into words at any white space. Single quotes keep
// their text as it is; double quotes also know \", \\, \n and \r. A backslash
// anywhere else is itself. A # that starts a word starts a comment.
func SplitLine(line string) ([]string, error) {
	var words []string
	for {
		line = strings.TrimLeftFunc(line, unicode.IsSpace)
		if line == "" || line[0] == '#' {
			return words, nil
		}
		word, rest, err := cutWord(line)
		if err != nil {
			return nil, err
		}
		words, line = append(words, word), rest
	}
}

func cutWord(line string) (word, rest string, err error) {
	var text strings.Builder
	for line != "" {
		r, size := utf8.DecodeRuneInString(line)
		switch {
		case unicode.IsSpace(r):
			return text.String(), line, nil
		case strings.ContainsRune(typographicQuotes, r):
			return "", "", fmt.Errorf(`%c is a typographic quote; use ' or "`, r)
		case r == '\'' || r == '"':
			if size = quotedSize(line); size == 0 {
				return "", "", fmt.Errorf("the quote %c is never closed", r)
			}
			quoted := line[1 : size-1]
			if r == '"' {
				quoted = unescape.Replace(quoted)
			}
			text.WriteString(quoted)
		default:
			text.WriteString(line[:size])
		}
		line = line[size:]
	}
	return text.String(), "", nil
}

// quotedSize gives the size of the quoted text that starts line, with both its
// quotes, or zero if it does not end.
func quotedSize(line string) int {
	for i := 1; i < len(line); i++ {
		if line[i] == line[0] {
			return i + 1
		}
		if line[i] == '\\' && line[0] == '"' {
			i++
		}
	}
	return 0
}

// Quote returns word in the plainest form that SplitLine reads as that one word.
func Quote(word string) string {
	special := func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r) || strings.ContainsRune(`'"`+typographicQuotes, r)
	}
	switch {
	case word != "" && word[0] != '#' && !strings.HasSuffix(word, "--") && !strings.ContainsFunc(word, special):
		return word
	case !strings.ContainsAny(word, "'\n\r"):
		return "'" + word + "'"
	default:
		return `"` + escape.Replace(word) + `"`
	}
}

// Join is the reverse of SplitLine.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word != "--" || i == 0 || i == len(words)-1 { // only at an end could it make a file marker
			quoted[i] = Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}
