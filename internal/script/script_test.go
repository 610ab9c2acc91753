package script

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/azsim/azsim/internal/input"
)

const clean = `# A pool is created
# once.
#
# More about it.
apply pool.yaml WORKERS=3

expect machinepool/a 'self.name == "a"' # why
-- pool.yaml --
kind: A
-- other file.yaml --
kind: B
`

func TestEveryWayOfSavingGivesTheSameScript(t *testing.T) {
	want := &File{
		Name:    "s.txtar",
		Summary: "A pool is created once.",
		Lines: []Line{
			{Verb: "apply", Args: []string{"pool.yaml", "WORKERS=3"}, Number: 5},
			{Verb: "expect", Args: []string{"machinepool/a", `self.name == "a"`}, Number: 7},
		},
		Files: []Attachment{{"pool.yaml", []byte("kind: A\n"), 9}, {"other file.yaml", []byte("kind: B\n"), 11}},
	}
	for name, text := range map[string]string{
		"clean":           clean,
		"Windows":         "\uFEFF" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", "\r\n"),
		"tabs":            strings.NewReplacer("apply ", "\tapply\t", "-- pool", "--\tpool").Replace(clean),
		"trailing spaces": strings.NewReplacer("3\n", "3  \n", "--\n", "-- \t\n", "#\n", "# \n").Replace(clean),
		"no-break spaces": strings.ReplaceAll(clean, "apply ", "apply\u00a0"),
	} {
		got, err := Parse("s.txtar", []byte(text))
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Line{}, "Text")); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestSplitLine(t *testing.T) {
	for line, want := range map[string][]string{
		`  # only a comment`:      nil,
		`a b#c '#d' ''`:           {"a", "b#c", "#d", ""},
		`KEY='two words'"!"`:      {"KEY=two words!"},
		`apply C:\temp\new.yaml`:  {"apply", `C:\temp\new.yaml`},
		`"it's \"x\"\n\d" '\n“”'`: {"it's \"x\"\n\\d", `\n“”`},
	} {
		if got, err := SplitLine(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("SplitLine(%s) = %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestBadScripts(t *testing.T) {
	for text, want := range map[string]string{
		"settle\nexpect a 'open\n":       "s.txtar:2: the quote ' is never closed",
		"expect a ‘x’\n":                 "s.txtar:1: ‘ is a typographic quote",
		"settle\n--pool.yaml--\n":        "s.txtar:2: a file marker starts its line",
		"-- a --\nx\n-- b --\n-- a --\n": `s.txtar:4: file "a" is already given on line 1`,
	} {
		if _, err := Parse("s.txtar", []byte(text)); !input.IsError(err) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("error = %v; want %q", err, want)
		}
	}
}

// FuzzParse holds that a file is either refused by line, or survives Format.
func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("a \"b\\\"\\n\" '' c'd e'\r\n'--' x '--'\n--\tf\t-- \n\xef\xbb\xbfz")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("s.txtar", []byte(text))
		if err != nil {
			if !input.IsError(err) {
				t.Fatalf("%v is not an input error", err)
			}
			return
		}
		again, err := Parse("s.txtar", Format(file))
		if err != nil {
			t.Fatalf("%q: %v", Format(file), err)
		}
		positions := cmp.Options{cmpopts.IgnoreFields(Line{}, "Text", "Number"),
			cmpopts.IgnoreFields(Attachment{}, "FirstLine"), cmpopts.EquateEmpty()}
		if diff := cmp.Diff(file, again, positions); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzQuote(f *testing.F) {
	for _, word := range []string{"", "#", `it's "x" \n`, "a\nb", "“"} {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		if got, err := SplitLine(Quote(word)); err != nil || !slices.Equal(got, []string{word}) {
			t.Errorf("%q came back as %q, %v", word, got, err)
		}
	})
}
