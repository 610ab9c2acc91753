// Package redact takes secrets out of what a run recorded, before it is printed
// or saved. It knows three kinds: the values of Kubernetes Secrets, fields whose
// names say that they are secret, and text in the shape of a token or a key.
package redact

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// A value shorter than this would match ordinary words.
const shortestSecret = 6

var (
	// secretEndings end the names of fields that hold a secret as a string. As
	// objects, the same names are references to Secrets, and worth seeing.
	secretEndings = []string{
		"password", "passwd", "passphrase", "secret", "token", "assertion", "authorization", "cookie",
		"customdata", "userdata", "content", "kubeconfig", "connectionstring",
		"privatekey", "accesskey", "accountkey", "apikey", "primarykey", "secondarykey", "sharedkey",
		"certificatekey", "clientkeydata",
	}
	// secretTrees are secret throughout.
	secretTrees = []string{"protectedsettings", "kubeconfigs", "kubectl.kubernetes.io/last-applied-configuration"}

	secretShapes = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)` +
		`|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*` + // a JSON web token
		`|\b[a-z0-9]{6}\.[a-z0-9]{16}\b`) // a kubeadm bootstrap token
	labelledSecrets = regexp.MustCompile(`(?i)(\bbearer +|[?&]sig=|(?:password|secret|token|assertion|accountkey)(?:"?=\\?"?|\\?": ?\\?"))[^\s"\\&;]{6,}`)
)

// A Redactor removes secrets. The zero value is ready.
type Redactor struct {
	known    map[string]bool
	replacer *strings.Replacer
	cleaned  map[string]string // most strings recur, and the patterns are slow
}

// Learn has a value removed wherever it appears.
func (r *Redactor) Learn(secret string) {
	secret = strings.TrimSpace(secret)
	if len(secret) < shortestSecret || r.known[secret] || !utf8.ValidString(secret) {
		return
	}
	if r.known == nil {
		r.known = map[string]bool{}
	}
	r.known[secret], r.replacer, r.cleaned = true, nil, nil
}

// Text returns free text, such as a log line or an error, without its secrets.
func (r *Redactor) Text(text string) string {
	if len(text) < shortestSecret {
		return text
	}
	if clean, ok := r.cleaned[text]; ok {
		return clean
	}
	if r.replacer == nil {
		var pairs []string
		// The longest first, in case one secret starts with another.
		for _, secret := range slices.SortedFunc(maps.Keys(r.known), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
			pairs = append(pairs, secret, Mark)
		}
		r.replacer, r.cleaned = strings.NewReplacer(pairs...), map[string]string{}
	}
	clean := secretShapes.ReplaceAllLiteralString(r.replacer.Replace(text), Mark)
	clean = labelledSecrets.ReplaceAllString(clean, "${1}"+Mark)
	r.cleaned[text] = clean
	return clean
}

// Document returns a body as compact JSON without its secrets, or nil if it is
// empty. Secret says that the body is a Kubernetes Secret, or a patch to one.
// A body that is not JSON becomes a JSON string.
func (r *Redactor) Document(body []byte, secret bool) json.RawMessage {
	switch {
	case len(body) == 0:
		return nil
	case gjson.ValidBytes(body):
		return r.Field("", gjson.ParseBytes(body), secret)
	case secret:
		return quote(nil, Mark)
	default:
		return quote(nil, r.Text(string(body)))
	}
}

// Field is Document for one field, given its name.
func (r *Redactor) Field(name string, value gjson.Result, secret bool) json.RawMessage {
	return r.appendValue(nil, name, value, Hides(name, secret), secret)
}

// Hidden returns value with every string in it replaced.
func (r *Redactor) Hidden(value gjson.Result) json.RawMessage {
	return r.appendValue(nil, "", value, true, false)
}

// Hides reports whether everything under a field of this name is secret.
func Hides(name string, inSecret bool) bool {
	// A JSON patch carries its data in "value".
	if inSecret && (name == "data" || name == "stringData" || name == "value") {
		return true
	}
	return slices.ContainsFunc(secretTrees, func(tree string) bool { return strings.EqualFold(tree, name) })
}

func (r *Redactor) appendValue(out []byte, name string, value gjson.Result, hidden, secret bool) []byte {
	switch {
	case value.Type == gjson.String && value.Str != "" && (hidden || SecretName(name)):
		return quote(out, Mark)
	case value.Type == gjson.String:
		if clean := r.Text(value.Str); clean != value.Str {
			return quote(out, clean)
		}
		return append(out, value.Raw...)
	case value.IsArray():
		out = append(out, '[')
		for _, item := range value.ForEach {
			out = r.appendValue(separate(out), name, item, hidden, secret)
		}
		return append(out, ']')
	case value.IsObject():
		out = append(out, '{')
		label := "" // names the "value" of a JSON patch or of an environment variable
		for key, member := range value.ForEach {
			memberName := key.Str
			switch key.Str {
			case "managedFields": // no secret, but half of every object
				continue
			case "path", "name":
				label = member.Str
			case "value":
				memberName = cmp.Or(label, key.Str)
			}
			out = append(append(separate(out), key.Raw...), ':')
			out = r.appendValue(out, memberName, member, hidden || Hides(key.Str, secret), secret)
		}
		return append(out, '}')
	default:
		return append(out, value.Raw...)
	}
}

func separate(out []byte) []byte {
	if last := out[len(out)-1]; last == '[' || last == '{' {
		return out
	}
	return append(out, ',')
}

func quote(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}

// SecretName reports whether the name of a field or variable says that it holds a secret.
func SecretName(name string) bool {
	name = strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == '.' {
			return -1
		}
		return r
	}, strings.ToLower(name))
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
