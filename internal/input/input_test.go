package input

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if !IsError(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v; want an input error with %q", err, want)
	}
}

func TestDecodeGivesTheCleanText(t *testing.T) {
	const clean = "name: café\nsize: 3\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	encode := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(windows)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, saved := range map[string]string{
		"clean":            clean,
		"CRLF":             windows,
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"mark":             byteOrderMark + clean,
		"joined files":     byteOrderMark + "name: café\n" + byteOrderMark + "size: 3\n",
		"no final newline": strings.TrimSpace(clean),
		"Ctrl-Z":           windows + "\x1a",
		"UTF-16 LE":        encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16 BE":        encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"UTF-16, no mark":  encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"UTF-32":           encode(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
	} {
		if got, err := Decode("f", []byte(saved)); err != nil || string(got) != clean {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDecodeNamesWhatItCannotRead(t *testing.T) {
	for saved, want := range map[string]string{
		"# caf\xe9\nname: caf\xe9\n":   "f:2: the line is not valid UTF-8",
		"a: 1\nb\x00:\x00":             "f:2: the line holds a NUL byte",
		"\xff\xfea\x00b":               "f: the file starts as UTF-16 but is cut short",
		strings.Repeat("a", MaxSize+1): "f: the file is larger than the limit of 4 MiB",
	} {
		_, err := Decode("f", []byte(saved))
		wantError(t, err, want)
	}
}

func TestReadRefusesWhatIsNoFile(t *testing.T) {
	dir := t.TempDir()
	_, err := Read(filepath.Join(dir, "absent.yaml"))
	wantError(t, err, "absent.yaml: no such file")
	_, err = Read(dir)
	wantError(t, err, "is a directory")
	_, err = Read("/dev/zero")
	wantError(t, err, "larger than the limit")
}

func TestParseEnv(t *testing.T) {
	const file = `#!/bin/sh
set -a
PLAIN=eastus
export EXPORTED=yes
	INDENTED = spaced out   # a comment
EMPTY=
COMMENTED= # nothing
HASH=a#b
SINGLE='it'\''s $HOME # kept'
DOUBLE="say \"$PLAIN\" \$5"
KEY=ssh-rsa AAAA== me@host
WINDOWS=C:\Users\me
BRACES=${PLAIN}-${OUTER}-${ABSENT:-default}
LINES="one
two"
PLAIN=westus
export PLAIN
`
	got, err := ParseEnv("f", []byte(file), Overlay(map[string]string{"OUTER": "outer"}, nil))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"PLAIN": "westus", "EXPORTED": "yes", "INDENTED": "spaced out", "EMPTY": "", "COMMENTED": "", "HASH": "a#b",
		"SINGLE": "it's $HOME # kept", "DOUBLE": `say "eastus" $5`, "KEY": "ssh-rsa AAAA== me@host",
		"WINDOWS": `C:\Users\me`, "BRACES": "eastus-outer-default", "LINES": "one\ntwo",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestParseEnvErrorsGiveTheLineAndNoValue(t *testing.T) {
	for file, want := range map[string]string{
		"A='x\ny'\nB: hunter2":     "f:3: expected NAME=value",
		"A=1\nB=\"hunter2":         `f:2: the value of B has a " that is never closed`,
		"A=$(cat hunter2)":         "f:1: the value of A runs a command",
		"A=pa$hunter2":             "use single quotes for a literal $",
		"A=${B}":                   "refers to B, which is not set",
		"export A=1 B=hunter2":     "followed by another assignment",
		"A=“hunter2”":              "typographic quote",
		"A=12345678\n" + doublings: "expands past the limit",
	} {
		_, err := ParseEnv("f", []byte(file), nil)
		wantError(t, err, want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error shows a value: %v", err)
		}
	}
}

var doublings = strings.Repeat("A=$A$A\n", 60)

func TestVariablesPreferTheLastFileAndThenTheEnvironment(t *testing.T) {
	t.Setenv("A", "environment")
	t.Setenv("C", "environment")
	first, second := filepath.Join(t.TempDir(), "mes clés.env"), filepath.Join(t.TempDir(), "second.env")
	for path, text := range map[string]string{first: "A=first\nB=first", second: "B=second-$A"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	lookup, err := Variables(first, second)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"A": "first", "B": "second-first", "C": "environment"} {
		if got, _ := lookup(name); got != want {
			t.Errorf("%s = %q; want %q", name, got, want)
		}
	}
}

func FuzzParseEnv(f *testing.F) {
	f.Add("export A='b'\\''c' # d\nB=\"$A ${A:1:2}\\\n\"\n")
	f.Fuzz(func(t *testing.T, file string) {
		if _, err := ParseEnv("f", []byte(file), nil); err != nil && !IsError(err) {
			t.Errorf("%v is not an input error", err)
		}
	})
}
