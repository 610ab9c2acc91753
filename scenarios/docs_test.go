package scenarios_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/scenarios"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/scenarios.md")

func readDoc(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheReferenceHasEveryCommand(t *testing.T) {
	reference := readDoc(t, "script.md")
	for _, command := range scenarios.Commands() {
		if !regexp.MustCompile("`" + command.Name + "[ `]").MatchString(reference) {
			t.Errorf("docs/script.md does not describe %s", command.Name)
		}
	}
}

func TestTheReferencesExamplesPass(t *testing.T) {
	first := regexp.MustCompile("(?s)```text\n(.*?)```").FindStringSubmatch(readDoc(t, "script.md"))
	pass(t.Context(), t, embedded(t), parse(t, first[1], nil), *seed)
}

func TestDocsListTheCatalogAndTheDefects(t *testing.T) {
	catalog := "| Scenario | Shows | Runs on real Azure | Any provider |\n|---|---|---|---|\n"
	for _, name := range scenarios.Names() {
		scenario, onRealAzure := load(t, name, nil), "yes"
		if _, needs := scenario.NeedsFake(); needs {
			onRealAzure = "no"
		}
		anyProvider := "yes"
		if scenario.Skipped(scenarios.Config{Provider: &scenarios.Provider{}}) != "" {
			anyProvider = "no"
		}
		if scenario.Summary() == "" {
			t.Errorf("%s has no opening comment", name)
		}
		catalog += fmt.Sprintf("| [`%s`](../scenarios/catalog/%[1]s.txtar) | %s | %s | %s |\n",
			name, scenario.Summary(), onRealAzure, anyProvider)
	}
	defects := "| Defect | Wrong behaviour | Upstream | Exposed by |\n|---|---|---|---|\n"
	for _, d := range defect.All() {
		if !slices.Contains(scenarios.Names(), d.Scenario) {
			t.Errorf("the defect %s names the scenario %q, which the catalog lacks", d.Name, d.Scenario)
		}
		repository, number, _ := strings.Cut(d.Upstream, "#")
		_, project, _ := strings.Cut(repository, "/")
		defects += fmt.Sprintf("| `%s` | %s | [%s#%s](https://github.com/%s/issues/%[4]s) | `%[6]s` |\n",
			d.Name, d.Summary, project, number, repository, d.Scenario)
	}

	page := readDoc(t, "scenarios.md")
	want := page
	for _, table := range []string{catalog, defects} {
		heading, _, _ := strings.Cut(table, "\n")
		want = regexp.MustCompile(regexp.QuoteMeta(heading)+`\n(\|.*\n)*`).ReplaceAllLiteralString(want, table)
		if !strings.Contains(want, table) {
			t.Fatalf("docs/scenarios.md has no table headed %s", heading)
		}
	}
	if *update {
		if err := os.WriteFile("../docs/scenarios.md", []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(page, want); diff != "" {
		t.Errorf("docs/scenarios.md is out of date; run go test ./scenarios -run TestDocs -update\n%s", diff)
	}
}
