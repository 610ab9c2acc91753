package template

import (
	"bytes"
	"regexp"
)

const quoted = `"(?:[^"\\]|\\(?s:.))*"`

var (
	liberty       = regexp.MustCompile(quoted + `|//[^\n]*|/\*(?s:.*?)\*/|\x{FEFF}|\b[A-Za-z_]\w*\s*:`)
	trailingComma = regexp.MustCompile(quoted + `|,\s*[\]}]`)
	control       = regexp.MustCompile(`[\n\r\t]`)
	escapes       = map[byte]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}
)

// StrictJSON turns the JSON that Azure takes for a deployment into the standard kind.
// Templates may have comments, trailing commas and strings of several lines, and the
// Azure CLI sends the file as it is, after a member name without quotes.
func StrictJSON(data []byte) []byte {
	data = liberty.ReplaceAllFunc(data, func(match []byte) []byte {
		switch match[0] {
		case '"':
			return control.ReplaceAllFunc(match, func(c []byte) []byte { return []byte(escapes[c[0]]) })
		case '/', "\uFEFF"[0]:
			return []byte(" ")
		}
		return []byte(`"` + string(bytes.TrimRight(match, ": \t\r\n")) + `":`)
	})
	return trailingComma.ReplaceAllFunc(data, func(match []byte) []byte { return bytes.TrimPrefix(match, []byte(",")) })
}
