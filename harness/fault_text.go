package harness

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/azsim/azsim/internal/armselect"
	"github.com/azsim/azsim/internal/faultspec"
)

// ParseFault reads the words of a fault, and validates it:
//
//	KIND [METHOD] [TARGET] [option=value]...
//	throttle PUT virtualMachineScaleSets/workers count=3 retry-after=40s
//	crash provider after=3m delay=20s
//
// The options are the fields of [Fault], in lower case with hyphens. Tags are
// written tags=KEY:VALUE,KEY:VALUE.
func ParseFault(words []string) (Fault, error) {
	if len(words) == 0 {
		return Fault{}, errors.New("want a fault: KIND [METHOD] [TARGET] [option=value]")
	}
	kind, err := faultspec.Lookup(words[0])
	if err != nil {
		return Fault{}, err
	}
	f := Fault{Kind: FaultKind(kind.Name)}
	given := map[string]bool{}
	for i, word := range words[1:] {
		var err error
		switch name, value, isOption := strings.Cut(word, "="); {
		case isOption && given[name]:
			err = fmt.Errorf("option %q is given twice", name)
		case isOption:
			given[name], err = true, f.set(kind, name, value)
		case i == 0 && isMethod(kind, word):
			f.Method = word
		case f.Target == "":
			f.Target = word
		default:
			err = fmt.Errorf("unexpected %q after the target %q; want KIND [METHOD] [TARGET] [option=value]", word, f.Target)
		}
		if err != nil {
			return Fault{}, fmt.Errorf("fault %s: %w", f.Kind, err)
		}
	}
	return f, f.Validate()
}

func (f *Fault) set(kind faultspec.Kind, name, value string) error {
	if err := kind.CheckOption(name); err != nil {
		return err
	}
	for _, option := range f.options() {
		if option.name != name {
			continue
		}
		if err := option.value.Set(value); err != nil {
			return fmt.Errorf("%s=%s: %w", name, value, err)
		}
	}
	return nil
}

// Words returns the fault in the form that [ParseFault] reads.
func (f Fault) Words() []string {
	words := slices.DeleteFunc([]string{string(f.Kind), f.Method, f.Target}, func(word string) bool { return word == "" })
	for _, option := range f.options() {
		if value := option.value.String(); value != "" {
			words = append(words, option.name+"="+value)
		}
	}
	return words
}

// String returns the fault's words on one line.
func (f Fault) String() string { return strings.Join(f.Words(), " ") }

// A faultOption is a field of a fault. Its value prints as nothing when zero.
type faultOption struct {
	name  string
	value flag.Value
}

func (f *Fault) options() []faultOption {
	text := func(field *string) flag.Value {
		return scalar[string]{field, "", func(s string) (string, error) { return s, nil }}
	}
	// As in a script's expectations, "action=" asks for requests that have none.
	orNone := func(field *string) flag.Value {
		return scalar[string]{field, "", func(s string) (string, error) { return cmp.Or(s, armselect.None), nil }}
	}
	number := func(field *int) flag.Value { return scalar[int]{field, "a whole number", strconv.Atoi} }
	duration := func(field *time.Duration) flag.Value {
		return scalar[time.Duration]{field, "a duration such as 30s", time.ParseDuration}
	}
	share := scalar[float64]{&f.Share, "a number from 0 to 1", func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }}
	return []faultOption{
		{"action", orNone(&f.Action)}, {"group", orNone(&f.Group)}, {"caller", text(&f.Caller)},
		{"after", duration(&f.After)}, {"for", duration(&f.For)},
		{"nth", number(&f.Nth)}, {"count", number(&f.Count)}, {"per", choice{&f.PerRequest, "request"}}, {"share", share},
		{"status", number(&f.Status)}, {"code", text(&f.Code)}, {"message", text(&f.Message)},
		{"retry-after", duration(&f.RetryAfter)}, {"at", choice{&f.AtEnd, "end"}}, {"delay", duration(&f.Delay)},
		{"instances", number(&f.Instances)}, {"tags", (*tagList)(&f.Tags)},
	}
}

type scalar[T comparable] struct {
	field *T
	want  string
	parse func(string) (T, error)
}

func (s scalar[T]) Set(text string) (err error) {
	if *s.field, err = s.parse(text); err != nil {
		return errors.New("want " + s.want)
	}
	return nil
}

func (s scalar[T]) String() string {
	if *s.field == *new(T) {
		return ""
	}
	return fmt.Sprint(*s.field)
}

// A choice is an option that has only one value.
type choice struct {
	field *bool
	word  string
}

func (c choice) Set(text string) error {
	if *c.field = text == c.word; !*c.field {
		return errors.New("want " + c.word)
	}
	return nil
}

func (c choice) String() string {
	if !*c.field {
		return ""
	}
	return c.word
}

type tagList map[string]string

func (t *tagList) Set(text string) error {
	*t = tagList{}
	for pair := range strings.SplitSeq(text, ",") {
		key, value, found := strings.Cut(pair, ":")
		if !found || key == "" {
			return errors.New("want KEY:VALUE,KEY:VALUE")
		}
		(*t)[key] = value
	}
	return nil
}

func (t *tagList) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(*t)) {
		pairs = append(pairs, key+":"+(*t)[key])
	}
	return strings.Join(pairs, ",")
}
