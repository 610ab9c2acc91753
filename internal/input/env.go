package input

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

var (
	assignment   = regexp.MustCompile(`^(?:(export|declare -x)[ \t]+)?([A-Za-z_]\w*)[ \t]*=`)
	ignoredLine  = regexp.MustCompile(`^(#.*|set[ \t]+[-+]\w.*|export([ \t]+\w+)+[ \t]*)?$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*`)
	nextVariable = regexp.MustCompile(`^[ \t]+[A-Za-z_]\w*=`)
)

// Variables returns the variables of the env files, a later file first, and
// then those of the environment.
func Variables(paths ...string) (Lookup, error) {
	lookup := os.LookupEnv
	for _, path := range paths {
		data, err := Read(path)
		if err != nil {
			return nil, err
		}
		values, err := ParseEnv(path, data, lookup)
		if err != nil {
			return nil, err
		}
		lookup = Overlay(values, lookup)
	}
	return lookup, nil
}

// Overlay looks in values and then in rest, which may be nil.
func Overlay(values map[string]string, rest Lookup) Lookup {
	return func(name string) (string, bool) {
		if value, ok := values[name]; ok || rest == nil {
			return value, ok
		}
		return rest(name)
	}
}

// ParseEnv reads NAME=value lines as a shell or a dotenv library would: with
// or without export, quotes and comments. Outside single quotes, $NAME and
// ${NAME} refer to an earlier line or else to outer, which may be nil. Errors
// never quote a value, which may be a secret.
func ParseEnv(name string, data []byte, outer Lookup) (map[string]string, error) {
	data, err := Decode(name, data)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	parser := envParser{rest: string(data), lookup: Overlay(values, outer)}
	for line := 1; parser.rest != ""; {
		before := parser.rest
		variable, value, err := parser.statement()
		if err != nil {
			return nil, &Error{File: name, Line: line, Cause: err}
		}
		if variable != "" {
			values[variable] = value
		}
		line += strings.Count(before[:len(before)-len(parser.rest)], "\n")
	}
	return values, nil
}

// envParser consumes rest, which ends in a newline unless it is empty.
type envParser struct {
	rest     string
	lookup   Lookup
	expanded int // bytes that references have produced so far
}

// statement consumes one line, or more if a quote spans them. The name is empty
// for a line that sets nothing.
func (p *envParser) statement() (name, value string, err error) {
	p.rest = strings.TrimLeft(p.rest, " \t\u00a0")
	line, after, _ := strings.Cut(p.rest, "\n")
	match := assignment.FindStringSubmatch(line)
	if match == nil {
		if !ignoredLine.MatchString(line) {
			return "", "", errors.New("expected NAME=value, with a name of letters, digits and underscores")
		}
		p.rest = after
		return "", "", nil
	}
	p.rest = p.rest[len(match[0]):]
	if value, err = p.value(match[1] != ""); err != nil {
		return "", "", fmt.Errorf("the value of %s %w", match[2], err)
	}
	_, p.rest, _ = strings.Cut(p.rest, "\n")
	return match[2], value, nil
}

// value consumes up to the comment or the end of the line. Its errors complete
// the sentence "the value of NAME ...".
func (p *envParser) value(exported bool) (string, error) {
	var value strings.Builder
	for first := true; ; first = false {
		word := strings.TrimLeft(p.rest, " \t\u00a0")
		space := p.rest[:len(p.rest)-len(word)]
		switch {
		case word == "" || word[0] == '\n' || word[0] == '#' && space != "":
			return value.String(), nil
		case first && strings.IndexAny(word[:min(len(word), 3)], "“”‘’") == 0:
			return "", errors.New("starts with a typographic quote; use ' or \"")
		case exported && !first && nextVariable.MatchString(p.rest):
			return "", errors.New("is followed by another assignment; put each on its own line, or quote the value")
		case !first:
			value.WriteString(space)
		}
		p.rest = word
		if err := p.piece(&value); err != nil {
			return "", err
		}
	}
}

// piece consumes a quoted string, a reference or one byte.
func (p *envParser) piece(value *strings.Builder) error {
	switch p.rest[0] {
	case '\'':
		text, after, closed := strings.Cut(p.rest[1:], "'")
		if !closed {
			return errors.New("has a ' that is never closed")
		}
		value.WriteString(text)
		p.rest = after
		return nil
	case '"':
		for p.rest = p.rest[1:]; !strings.HasPrefix(p.rest, `"`); {
			if p.rest == "" {
				return errors.New(`has a " that is never closed`)
			}
			if err := p.character(value, "\"\\$`"); err != nil {
				return err
			}
		}
		p.rest = p.rest[1:]
		return nil
	default:
		// Any other backslash stays, for the sake of Windows paths.
		return p.character(value, "'\"$` #")
	}
}

// character consumes a reference, an escape of one of escapable, or one byte.
func (p *envParser) character(value *strings.Builder, escapable string) error {
	switch {
	case strings.HasPrefix(p.rest, "\\\n"):
		p.rest = p.rest[2:]
	case p.rest[0] == '\\' && strings.IndexByte(escapable, p.rest[1]) >= 0:
		value.WriteByte(p.rest[1])
		p.rest = p.rest[2:]
	case p.rest[0] == '`' || strings.HasPrefix(p.rest, "$("):
		return errors.New("runs a command, which an env file cannot do; paste its output, or use single quotes")
	case p.rest[0] == '$' && (p.rest[1] == '{' || variableName.MatchString(p.rest[1:])):
		return p.reference(value)
	default:
		value.WriteByte(p.rest[0])
		p.rest = p.rest[1:]
	}
	return nil
}

func (p *envParser) reference(value *strings.Builder) error {
	text, braces := p.rest, 0
	if name := variableName.FindString(p.rest[1:]); name != "" {
		text, braces = "${"+name+"}", 2
	}
	expression, size, err := ParseExpression(text)
	if err != nil {
		return errors.New("has a bad ${...} expression; use single quotes for the characters themselves")
	}
	if _, set := p.lookup(expression.Variable); !set && !expression.HasDefault {
		if braces != 0 { // more likely a password with a $ in it than a name
			return errors.New("refers with $ to a variable that is not set; use single quotes for a literal $")
		}
		return fmt.Errorf("refers to %s, which is not set", expression.Variable)
	}
	result, err := expression.Evaluate(p.lookup)
	if err != nil {
		return fmt.Errorf("cannot be expanded: %w", err)
	}
	if p.expanded += len(result); p.expanded > MaxSize {
		return fmt.Errorf("expands past the limit of %d MiB", MaxSize>>20)
	}
	value.WriteString(result)
	p.rest = p.rest[size-braces:]
	return nil
}
