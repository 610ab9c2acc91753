package engine

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/internal/redact"
	"github.com/azsim/azsim/internal/script"
)

// A line that holds a secret has three forms. It runs as it was written. It is
// shown with "[redacted]", and it is saved with a placeholder, so that it still runs.

// lineSecrets is what checking a line has found out about its secrets.
type lineSecrets struct {
	variables []string // those that fill a Secret or a credential
	told      int      // how many of Program.placeholders earlier lines have told the world of
}

// turnNumber takes the place of repeat's {n} while a word is read as YAML.
const turnNumber = "0turn0"

var (
	secretSelector = regexp.MustCompile(`(?i)^secrets?(/|$)`)
	secretData     = regexp.MustCompile(`\b(data|stringData)"?\s*:`)
	flagAlone      = regexp.MustCompile(`^--?\w[\w.-]*$`)
	namedWord      = regexp.MustCompile(`(?s)^([\w./-]+)=(.*)$`)
)

// conceal takes the secrets out of the shown and saved forms of the line just checked.
// If that was refused, only the names of its variables say what they hold.
func (c *checker) conceal(line script.Line, refused bool) {
	defer func() { c.secrets.variables = nil }()
	shown := slices.Clone(line.Args)
	ofSecret := slices.ContainsFunc(line.Args, secretSelector.MatchString)
	for i, word := range c.portable.Args { // the written words, and then the variables taken from outside
		ofProgram := line.Verb == "program" || slices.Contains(c.portable.Args[:i], "program")
		clean, saved := word, word
		switch name, value := splitWord(word, c.portable.Args[:i]); {
		case slices.Contains(c.secrets.variables, name), (ofProgram || refused) && c.isCredential(name, value):
			if placeholder := c.placeholder(name, value); placeholder != value {
				label := strings.TrimSuffix(word, value)
				clean, saved = label+redact.Mark, label+placeholder
			}
		case isClientSecret(append([]string{line.Verb}, c.portable.Args[:i]...)):
			clean, saved = redact.Mark, c.placeholder("secret", word)
		case ofProgram && strings.HasPrefix(name, "/"):
			c.findInMountedFile(value)
		case ofSecret && secretData.MatchString(word):
			clean, saved = c.concealPatch(word)
		case ofSecret: // an expectation has to find the placeholder where it found the secret
			clean, saved = c.replaceKnown(word)
		}
		if c.portable.Args[i] = saved; i < len(shown) && clean != word {
			shown[i] = clean
		}
	}
	if !slices.Equal(shown, line.Args) {
		c.line.Text = command(line.Verb, shown...).Text
	}
}

// isClientSecret reports whether the word that follows these is the SECRET of
// "outside secret CLIENT SECRET".
func isClientSecret(before []string) bool {
	n := len(before)
	return n >= 3 && before[n-3] == "outside" && before[n-2] == "secret"
}

// splitWord reads NAME=VALUE, --flag=VALUE, or the VALUE that follows a --flag.
// The name is empty for any other word.
func splitWord(word string, before []string) (name, value string) {
	if last := len(before) - 1; last >= 0 && flagAlone.MatchString(before[last]) && !strings.HasPrefix(word, "-") {
		return before[last], word
	}
	if match := namedWord.FindStringSubmatch(word); match != nil {
		return match[1], match[2]
	}
	return "", word
}

// isCredential judges a program's variable or flag, whose use no manifest shows.
func (c *checker) isCredential(name, value string) bool {
	known := slices.ContainsFunc(c.placeholders, func(r redact.Replacement) bool { return r.Secret == value })
	switch {
	case name == "" || strings.HasPrefix(name, "/") || strings.HasPrefix(value, "/") && !redact.SecretName(name): // a path
		return false
	case known, new(redact.Redactor).Text(value) != value:
		return true
	case strings.HasPrefix(name, "-"):
		return redact.SecretName(name) && !strings.HasPrefix(value, "/")
	default:
		return redact.CredentialName(name)
	}
}

// placeholder keeps the {n} of a value, so that each turn of a repeat still has its own.
func (c *checker) placeholder(name, value string) string {
	if !strings.Contains(value, "{n}") {
		return c.placeholders.For(name, value)
	}
	return c.placeholders.For(name, strings.ReplaceAll(value, "{n}", "")) + "{n}"
}

func (c *checker) concealPatch(word string) (shown, saved string) {
	patch, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(word, "{n}", turnNumber)))
	if err != nil {
		return redact.Mark, word // the line is refused, and so not saved
	}
	shown = strings.ReplaceAll(string(patch), turnNumber, "{n}")
	saved, same := shown, shown
	for _, field := range []string{"data", "stringData"} {
		for key, value := range gjson.Get(same, field).ForEach {
			if value.Type == gjson.Null { // it removes the key
				continue
			}
			if placeholder := c.placeholder(key.Str, value.String()); placeholder != value.String() {
				path := field + "." + gjson.Escape(key.Str)
				shown, _ = sjson.Set(shown, path, redact.Mark) // the path is there
				saved, _ = sjson.Set(saved, path, placeholder)
			}
		}
	}
	if saved == same {
		return word, word
	}
	return shown, saved
}

// replaceKnown replaces the secrets of earlier lines that stand in quotes in an expression.
func (c *checker) replaceKnown(word string) (shown, saved string) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	var marks, placeholders []string
	for _, r := range c.placeholders {
		for _, quote := range []string{`"`, `'`} {
			if r.Secret != r.Placeholder {
				plain, encoded, mark := quote+r.Secret+quote, quote+encode(r.Secret)+quote, quote+redact.Mark+quote
				marks = append(marks, plain, mark, encoded, mark)
				placeholders = append(placeholders, plain, quote+r.Placeholder+quote, encoded, quote+encode(r.Placeholder)+quote)
			}
		}
	}
	return strings.NewReplacer(marks...).Replace(word), strings.NewReplacer(placeholders...).Replace(word)
}

// tellingSecrets returns an action that first tells the world of the secrets found
// since the last step, so that no report shows them wherever else they turn up.
func (c *checker) tellingSecrets(run action) action {
	fresh := c.placeholders[c.secrets.told:]
	c.secrets.told = len(c.placeholders)
	return func(r *Run) error {
		for _, replaced := range fresh {
			if replaced.Secret != replaced.Placeholder {
				r.World.Redact(replaced.Secret)
			}
		}
		return run(r)
	}
}

// Redact returns a line as it would be shown if it were run next.
func (s *Session) Redact(text string) string {
	line, err := script.ParseLine(text)
	if verb, rest, _ := strings.Cut(text, " "); err != nil && (secretData.MatchString(rest) || credentialLike(rest)) {
		return verb + " " + redact.Mark
	}
	if line.Verb == "" {
		return text
	}
	next := s.checker
	next.Warnings = nil
	s.World.Outside(func() { _ = next.add(line) }) // Do reports what is wrong with it
	return next.line.Text
}

// credentialLike reports whether text that cannot be split into words has NAME= for a credential.
func credentialLike(text string) bool {
	return slices.ContainsFunc(strings.Fields(text), func(word string) bool {
		name, _ := splitWord(word, nil)
		return redact.CredentialName(name)
	})
}
