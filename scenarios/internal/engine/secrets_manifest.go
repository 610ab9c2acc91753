package engine

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/azsim/azsim/internal/redact"
	"github.com/azsim/azsim/scenarios/internal/manifest"
)

// findSecrets notes the secrets of a manifest: the variables among values that hold
// one, and the credentials that its Secrets have written out.
func (c *checker) findSecrets(f file, written []manifest.Object, values map[string]string) {
	var whole, shown string
	if len(values) > 0 {
		whole, shown = asJSON(written...)
	}
	for _, variable := range slices.Sorted(maps.Keys(values)) {
		quoted, _ := json.Marshal(values[variable]) // a string always encodes
		value := string(quoted[1 : len(quoted)-1])
		// This first test is quick, but a short value passes it by chance.
		hidden := strings.Count(whole, value) > strings.Count(strings.ReplaceAll(shown, redact.Mark, ""), value)
		if value != "" && (hidden || redact.SecretName(variable)) && holdsSecret(f, variable, values) {
			c.secrets.variables = append(slices.Clip(c.secrets.variables), variable)
		}
	}
	for _, o := range written {
		if o.GroupVersionKind().GroupKind() == secretKind && !f.library {
			c.findLiterals(f, o)
		}
	}
}

// holdsSecret reads the manifest again, with a marker for one variable, to see where
// that goes. It is a secret if it goes where reports do not show it. It is none if it
// also names an object, or sets something such as a location, which a placeholder
// would break; a credential's name outweighs only the second.
func holdsSecret(f file, variable string, values map[string]string) bool {
	const marker = "zzmarkerzz"
	written, err := manifest.Parse(f.origin, f.firstLine, f.data, func(name string) (string, bool) {
		if name == variable {
			return marker, true
		}
		value, set := values[name]
		return value, set
	})
	if err != nil {
		return redact.CredentialName(variable)
	}
	hidden, setting := false, false
	for _, o := range written {
		if strings.Contains(o.GetNamespace()+"/"+o.GetName(), marker) {
			return false
		}
		whole, shown := asJSON(o)
		hidden = hidden || strings.Count(whole, marker) > strings.Count(shown, marker)
		custom := strings.Contains(o.GroupVersionKind().Group, ".")
		setting = setting || custom && strings.Contains(shown, marker)
	}
	return redact.SecretName(variable) || hidden && (!setting || redact.CredentialName(variable))
}

// asJSON returns objects whole, and as a report would show them.
func asJSON(objects ...manifest.Object) (whole, shown string) {
	var all, redacted []byte
	var redactor redact.Redactor
	for _, o := range objects {
		document, _ := json.Marshal(o.Object) // it was read from YAML
		all = append(all, document...)
		redacted = append(redacted, redactor.Document(document, o.GroupVersionKind().GroupKind() == secretKind)...)
	}
	return string(all), string(redacted)
}

// A literal is a credential that is written out in a file.
type literal struct {
	file        string
	pattern     *regexp.Regexp // its key, as the first group, the value, and what ends it
	placeholder string
	inSecret    bool // or else anywhere in the file
}

// findLiterals goes by the names of keys, since a Secret may as well hold a program's
// settings. It leaves text of several lines, such as a certificate, which no
// placeholder could stand in for.
func (c *checker) findLiterals(f file, secret manifest.Object) {
	for _, field := range []string{"data", "stringData"} {
		entries, _, _ := unstructured.NestedStringMap(secret.Object, field)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			value := strings.TrimSpace(entries[key])
			plain := value
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && field == "data" {
				plain = strings.TrimSpace(string(decoded))
			}
			switch inside := redact.SecretFields(plain); {
			case len(inside) > 0 && field == "stringData":
				for _, member := range inside {
					c.addLiteral(f, member.Name, member.Value, true)
				}
			case len(inside) > 0, value != "" && !strings.Contains(plain, "\n") && (key == "value" || redact.CredentialName(key)):
				c.addLiteral(f, key, value, true)
			}
		}
	}
}

// findInMountedFile notes the credentials in a program's file, such as azure.json.
func (c *checker) findInMountedFile(name string) {
	if i := slices.IndexFunc(c.files, func(f file) bool { return f.name == name }); i >= 0 {
		for _, field := range redact.SecretFields(string(c.files[i].data)) {
			c.addLiteral(c.files[i], field.Name, field.Value, false)
		}
	}
}

// escapes lets a pattern match its quotes, backslashes and dollars however they are escaped.
var escapes = strings.NewReplacer(`"`, `\\?"`, `'`, `''?`, `\\`, `\\\\?`, `\$`, `\$\$?`)

func (c *checker) addLiteral(f file, key, value string, inSecret bool) {
	const quote = `\\?["']?`
	pattern, err := regexp.Compile(`(` + regexp.QuoteMeta(key) + quote + `\s*:\s*(?:[|>]-?\s+)?` + quote + `)` +
		escapes.Replace(regexp.QuoteMeta(value)) + `([\\"'\s,}]|$)`)
	if err == nil && pattern.Match(f.data) { // or else a variable filled it
		c.literals = append(slices.Clip(c.literals), literal{f.name, pattern, c.placeholders.For(key, value), inSecret})
	}
}

var (
	documentStart = regexp.MustCompile(`(?m)^---`)
	secretType    = regexp.MustCompile(`kind["']?\s*:\s*["']?Secret\b`)
)

// saved returns a file with placeholders for its literals.
func (p *Program) saved(f file) []byte {
	data := string(f.data)
	for _, l := range p.literals {
		if l.file != f.name {
			continue
		}
		documents := documentStart.Split(data, -1)
		for i, document := range documents {
			if !l.inSecret || secretType.MatchString(document) {
				documents[i] = l.pattern.ReplaceAllString(document, "${1}"+strings.ReplaceAll(l.placeholder, "$", "$$")+"${2}")
			}
		}
		data = strings.Join(documents, "---")
	}
	return []byte(data)
}
