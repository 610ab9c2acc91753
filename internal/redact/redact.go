// Package redact takes secrets out of what a run recorded, before it is printed
// or saved. It knows three kinds: values that it has been told of, fields whose
// names say that they are secret, and text in the shape of a token or a key.
package redact

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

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
)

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
