package redact

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A value shorter than this would match ordinary words.
const shortestSecret = 6

var (
	secretShapes = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)` +
		`|^[A-Za-z0-9+/]{64}$` + // one line of such a key, as a program's log has it
		`|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*` + // a JSON web token
		`|\b[a-z0-9]{6}\.[a-z0-9]{16}\b`) // a kubeadm bootstrap token
	labelledSecrets = regexp.MustCompile(`(?i)(\bbearer +|[?&]sig=|` +
		`(?:password|secret|token|assertion|accountkey)(?:"?=\\?"?|\\?": ?\\?"))[^\s"\\&;]{6,}`)
)

// A Redactor removes secrets. The zero value is ready.
type Redactor struct {
	// known holds each form of each value, under its first few bytes.
	known   map[string][]secret
	names   map[string]bool
	cleaned map[string]string // most strings recur, and the patterns are slow
}

type secret struct {
	text    string
	certain bool
}

// Learn has a value removed wherever it appears: as it is, quoted, in base64 or in a URL.
func (r *Redactor) Learn(value string) { r.learn(value, true) }

// Suspect is Learn for a value that is kept with secrets but may be none, such as
// a subscription's ID. It is spared if it is ever given to Name.
func (r *Redactor) Suspect(value string) { r.learn(value, false) }

// Name says that an object is called so. No report can do without names.
func (r *Redactor) Name(name string) {
	if len(name) < shortestSecret || r.names[name] {
		return
	}
	if r.names == nil {
		r.names = map[string]bool{}
	}
	if r.names[name] = true; len(r.known[name[:shortestSecret]]) > 0 {
		r.cleaned = nil
	}
}

func (r *Redactor) learn(value string, certain bool) {
	trimmed := strings.TrimSpace(value)
	if len(trimmed) < shortestSecret {
		return
	}
	if r.known == nil {
		r.known = map[string][]secret{}
	}
	asGo, asJSON := strconv.Quote(trimmed), string(quote(nil, trimmed))
	for _, form := range []string{
		trimmed, asGo[1 : len(asGo)-1], asJSON[1 : len(asJSON)-1],
		url.QueryEscape(trimmed), base64.StdEncoding.EncodeToString([]byte(value)),
	} {
		start, s := form[:shortestSecret], secret{form, certain}
		if utf8.ValidString(form) && !slices.Contains(r.known[start], s) {
			r.known[start], r.cleaned = append(r.known[start], s), nil
		}
	}
}

// Text returns free text, such as a log line or an error, without its secrets.
func (r *Redactor) Text(text string) string {
	if len(text) < shortestSecret {
		return text
	}
	if clean, ok := r.cleaned[text]; ok {
		return clean
	}
	if r.cleaned == nil {
		r.cleaned = map[string]string{}
	}
	clean := secretShapes.ReplaceAllLiteralString(r.withoutKnown(text), Mark)
	clean = labelledSecrets.ReplaceAllString(clean, "${1}"+Mark)
	r.cleaned[text] = clean
	return clean
}

// withoutKnown gives one Mark for secrets that overlap, so that no part of either is left.
func (r *Redactor) withoutKnown(text string) string {
	var clean strings.Builder
	done := 0 // text up to here has been copied or marked
	for i := 0; i+shortestSecret <= len(text); i++ {
		for _, s := range r.known[text[i:i+shortestSecret]] {
			if !strings.HasPrefix(text[i:], s.text) || !s.certain && r.names[s.text] {
				continue
			}
			if i >= done {
				clean.WriteString(text[done:i] + Mark)
			}
			done = max(done, i+len(s.text))
		}
	}
	return clean.String() + text[done:]
}
