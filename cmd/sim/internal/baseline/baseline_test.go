package baseline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/internal/input"
)

func usage(gets, reconciles int, converged time.Duration) report.Usage {
	return report.Usage{
		ARM: map[string]int{"GET disks": gets}, ARMRequests: gets,
		ReconcilesBy: map[string]int{"provider": reconciles}, Converged: converged,
	}
}

func sample() *File {
	file := New()
	file.Update("a", usage(100, 80, 5*time.Minute), usage(90, 100, 4*time.Minute))
	return file
}

func TestCompare(t *testing.T) {
	file := sample()
	file.Tolerance = Tolerance{Percent: 10, Requests: 2, Reconciles: 5, Seconds: 30}
	for _, within := range []report.Usage{usage(112, 115, 6*time.Minute), usage(1, 1, 0)} {
		if grown, known := file.Compare("a", within); grown != nil || !known {
			t.Errorf("%+v: grown %v, known %v", within, grown, known)
		}
	}
	beyond := usage(113, 116, 361*time.Second)
	beyond.ARM["PUT disks"] = 3
	grown, _ := file.Compare("a", beyond)
	want := `WHAT GREW               BASELINE  LIMIT  NOW  CHANGE
ARM requests            100       112    113  +13%
ARM GET disks           100       112    113  +13%
ARM PUT disks           0         2      3    new
reconciles of provider  100       115    116  +16%
seconds to converge     300       360    361  +20%`
	if diff := cmp.Diff(want, Table(grown)); diff != "" {
		t.Error(diff)
	}
	if _, known := file.Compare("b", beyond); known {
		t.Error("an unknown scenario was compared")
	}
}

func read(t *testing.T, text string) (*File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "b.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestReadsWhatEditorsSave(t *testing.T) {
	path := filepath.Join(t.TempDir(), "b.json")
	if err := sample().Write(path); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	clean := string(data)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\uFEFF" + clean, "UTF-16": wide,
		"tabs": strings.ReplaceAll(clean, "  ", "\t"), "no final newline": strings.TrimSpace(clean),
	} {
		if got, err := read(t, text); err != nil || !cmp.Equal(got, sample()) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestBadFileNamesLineAndCause(t *testing.T) {
	const head = "{\"format\": \"azsim-baseline\",\n\"version\": 1,\n"
	for text, want := range map[string]string{
		"":              "b.json: the baseline is empty",
		"[]":            "b.json:1: expected an object, but found array",
		`{"name": "x"}`: "b.json: this is not a baseline",
		"{\"format\": \"azsim-baseline\",\n\"version\": 2, \"new\": 1}": "b.json:2: the baseline has version 2",
		head + `"scenarios": {},}`:                                      "b.json:3: the baseline is not valid JSON",
		head + "<<<<<<< HEAD\n}":                                        "b.json:3: the baseline holds an unresolved merge conflict",
		head + `"toleranse": {}}`:                                       `b.json:3: unknown field "toleranse"`,
		head + `"tolerance": {"percent": "20%"}}`:                       "b.json:3: expected a whole number, but found string",
		head + `"tolerance": {"percent": -1}}`:                          "b.json:3: the figure -1 is not between",
		head + "\"scenarios\": {\"a\": {},\n\"a\": {}}}":                `b.json:4: "a" is given twice`,
	} {
		if _, err := read(t, text); !input.IsError(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %s", text, err, want)
		}
	}
}
