package redact

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Placeholders stand in for secrets in a script that is saved. Equal secrets get the
// same one and others another, so a write that changed a Secret still does. The
// zero value is ready. It is only ever appended to, so a copy is a snapshot.
type Placeholders []Replacement

// A Replacement is a secret and what stands in for it.
type Replacement struct{ Secret, Placeholder string }

var (
	placeholderText = regexp.MustCompile(`^redacted(-\d+)?$`)
	guid            = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	jsonField       = regexp.MustCompile(`"([\w.-]+)"\s*:\s*"((?:[^"\\]|\\.)+)"`)
	credentialName  = regexp.MustCompile(`(?i)secret|pass|token|key|cert|cred`)
	referenceName   = regexp.MustCompile(`(?i)(file|path|dir|name|namespace|ur[il]|endpoint|id)$`)
)

// CredentialName reports whether a variable or a Secret's key may well hold a
// credential. It takes more names than [SecretName], which has to judge any field.
func CredentialName(name string) bool {
	return SecretName(name) || credentialName.MatchString(name) && !referenceName.MatchString(name)
}

// For returns what to save for the value of a variable or a Secret's key. It is
// base64, so it suits data and stringData alike.
//
// A program must still be able to read its settings. So a switch, a duration and an
// ID are returned as they are, and a JSON file loses only its secret fields, if it has any.
func (p *Placeholders) For(name, value string) string {
	plain, encode := value, func(text string) string { return text }
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && utf8.Valid(decoded) {
		plain, encode = string(decoded), func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	}
	if isSetting(name, value) || isSetting(name, plain) {
		return value
	}
	if placeholderText.MatchString(plain) {
		p.add(value, value)
		return value
	}
	if fields := SecretFields(plain); len(fields) > 0 {
		for _, field := range fields {
			plain = strings.ReplaceAll(plain, `"`+field.Value+`"`, `"`+p.For(field.Name, field.Value)+`"`)
		}
		return encode(plain)
	}
	return p.add(value, p.unused())
}

func isSetting(name, value string) bool {
	_, notDuration := time.ParseDuration(value)
	return value == "" || value == "true" || value == "false" || notDuration == nil ||
		guid.MatchString(value) && strings.HasSuffix(strings.ToLower(name), "id")
}

// add returns the placeholder that a secret has, and else gives it this one.
func (p *Placeholders) add(secret, placeholder string) string {
	if i := slices.IndexFunc(*p, func(r Replacement) bool { return r.Secret == secret }); i >= 0 {
		return (*p)[i].Placeholder
	}
	*p = append(slices.Clip(*p), Replacement{secret, placeholder})
	return placeholder
}

func (p *Placeholders) unused() string {
	for n, text := 2, "redacted"; ; n, text = n+1, fmt.Sprint("redacted-", n) {
		placeholder := base64.StdEncoding.EncodeToString([]byte(text))
		if !slices.ContainsFunc(*p, func(r Replacement) bool { return r.Placeholder == placeholder }) {
			return placeholder
		}
	}
}

// A Field is a string in a JSON document, with its escapes as they are written.
type Field struct{ Name, Value string }

// SecretFields returns the secret strings of a JSON object, at any depth.
func SecretFields(document string) (fields []Field) {
	if !strings.HasPrefix(strings.TrimSpace(document), "{") || !gjson.Valid(document) {
		return nil
	}
	for _, match := range jsonField.FindAllStringSubmatch(document, -1) {
		if SecretName(match[1]) || match[1] == "auth" { // as in .dockerconfigjson
			fields = append(fields, Field{match[1], match[2]})
		}
	}
	return fields
}
