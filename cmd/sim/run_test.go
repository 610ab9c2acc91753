package main

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
)

// brief is a scenario that takes a moment.
const brief = "apply cluster.yaml\nawait arm PUT virtualNetworks\nstop\n"

// clusterManifest is a cluster with a pool of two.
func clusterManifest(t *testing.T) string {
	t.Helper()
	return load(t, "../../scenarios/library/cluster.yaml") + "---\n" + load(t, "../../scenarios/library/pool.yaml")
}

func TestList(t *testing.T) {
	sim(t, "list").want(t, exitPassed, defaultScenario, "no-debounce")
	list := gjson.Parse(sim(t, "list", "--json").want(t, exitPassed).stdout)
	for _, d := range list.Get("defects").Array() {
		if !list.Get(`scenarios.#(name=="`+d.Get("scenario").Str+`").summary`).Exists() ||
			d.Get("upstream").Str == "" || d.Get("summary").Str == "" {
			t.Errorf("the defect is incomplete, or its scenario is not listed: %s", d.Raw)
		}
	}
	if list.Get("defects.#").Int() == 0 {
		t.Error("no defects are listed")
	}
}

func TestCompletion(t *testing.T) {
	sim(t, "completion", "bash").want(t, exitPassed, "bash completion V2 for sim")
	sim(t, "completion", "tcsh").want(t, exitBadInput, `unknown command "tcsh"`)
}

func TestManifestComesUpAndGoes(t *testing.T) {
	piped := simCommand(t, "run", "/dev/stdin", "--env-file", save(t, "values.env", "export CLUSTER='blue'\n"))
	piped.Stdin = strings.NewReader(clusterManifest(t))
	r := finish(t, piped).want(t, exitPassed,
		"PUT virtualMachineScaleSets/blue-mp-0 started", "Succeeded running",
		"resourceGroups/blue deleted", "ARM requests", "Throttled (429)", "PASS stdin (seed 1)")
	if ready := regexp.MustCompile(`(?m)^blue-\S+ +blue-\S+ +Ready at`).FindAllString(r.stdout, -1); len(ready) != 3 {
		t.Errorf("want three Machines with Ready Nodes:\n%s", r.stdout)
	}
}

func TestJSONIsAllThatGoesToStandardOutput(t *testing.T) {
	path := save(t, "brief.txtar", brief)
	plain := sim(t, "run", path, "--json", "--seed", "5").want(t, exitPassed)
	var record map[string]json.RawMessage
	if err := json.Unmarshal([]byte(plain.stdout), &record); err != nil {
		t.Fatal(err, plain.stdout)
	}
	want := "armRequests digest kubeRequests passed scenario seed steps virtualSeconds wallSeconds writeOrder"
	if got := strings.Join(slices.Sorted(maps.Keys(record)), " "); got != want || string(record["seed"]) != "5" {
		t.Errorf("got %s; want the fields %s", plain.stdout, want)
	}

	watched := sim(t, "run", path, "--json", "--seed", "5", "-vv", "--logs").want(t, exitPassed, " log info ", " sees ADDED ", " enqueue ")
	if !json.Valid([]byte(watched.stdout)) || gjson.Get(watched.stdout, "digest").Raw != string(record["digest"]) {
		t.Errorf("watching changed the run or its JSON:\n%s%s", plain.stdout, watched.stdout)
	}
}

func TestFailureReplays(t *testing.T) {
	path := save(t, "wrong.txtar", "seed 9\napply cluster.yaml\nadvance 20s\nexpect ready\n")
	first := sim(t, "run", path, "-q", "--defect", "no-debounce", "--set", "aso-poll=3s").want(t, exitFailed,
		"FAIL wrong (seed 9): expectation", path+":4: expect ready", "Last relevant events:", "Still pending:")
	_, replay, _ := strings.Cut(first.stdout, "\nreplay: ")
	if again := finish(t, shellLine(t, strings.TrimSpace(replay)+" -q")); again != first {
		t.Errorf("the replay differs:\n%+v\n%+v", first, again)
	}
}

func TestSeveralScenariosAndTheirFiles(t *testing.T) {
	failing := save(t, "a.txtar", "advance 1s\nexpect cluster\n")
	if err := os.WriteFile(beside(failing, "b.txtar"), []byte(brief), 0o600); err != nil {
		t.Fatal(err)
	}
	junit, trace, html := beside(failing, "new/r.xml"), beside(failing, "t.jsonl"), beside(failing, "t.html")
	sim(t, "run", filepath.Dir(failing), "--junit", junit, "--trace", trace, "--html",
		html).want(t, exitFailed, "FAIL a ", "PASS b ", "1 passed, 1 failed")
	for path, want := range map[string]string{
		junit: `tests="2" failures="1"`, html: "<title>FAIL a</title>", trace: `{"format":"azsim-trace","version":1,"scenario":"b"`,
	} {
		if !strings.Contains(load(t, path), want) {
			t.Errorf("%s lacks %s", path, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	digest := func(script, manifest, env string) string {
		path := save(t, "s.txtar", script)
		if err := os.WriteFile(beside(path, "mine.yaml"), []byte(manifest), 0o600); err != nil {
			t.Fatal(err)
		}
		return gjson.Get(sim(t, "run", path, "--json", "--env-file", save(t, "v.env", env)).want(t, exitPassed).stdout, "digest").Str
	}
	windows := func(text string) string {
		wide, _ := unicode.UTF16(unicode.LittleEndian,
			unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n"))
		return wide
	}
	script, manifest := strings.Replace(brief, "cluster.yaml", "mine.yaml", 1), clusterManifest(t)
	clean := digest(script, manifest, "CLUSTER=blue\n")
	messy := digest(windows(strings.NewReplacer(" ", "\t", "\n", "  \n").Replace(script)),
		windows("---\n# none\n---\n"+manifest+"---\n"), "\uFEFFexport CLUSTER=\"blue\" # a comment")
	if clean != messy {
		t.Errorf("digests %s and %s", clean, messy)
	}
}

func TestBadInput(t *testing.T) {
	const cluster = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata:\n  name: "
	good, mine := save(t, "good.txtar", brief), save(t, "mine.yaml", clusterManifest(t))
	for name, test := range map[string]struct {
		args []string
		want string
	}{
		"missing file": {[]string{"nowhere.yaml"}, "nowhere.yaml: no such file"},
		"bad YAML":     {[]string{save(t, "m.yaml", cluster+"a\n\tspec: {}\n")}, "m.yaml:5: "},
		"bad field": {[]string{
			save(t, "m.yaml", strings.Replace(clusterManifest(t), "vmSize:", "vmSize: 7\n      #", 1)),
		}, "vmSize"},
		"unset variable":       {[]string{save(t, "m.yaml", cluster+"${NOT_SET}\n")}, "m.yaml:4: "},
		"unknown scenario":     {[]string{"machinepool-lifecycel"}, "machinepool-lifecycle"},
		"script typo":          {[]string{good, save(t, "s.txtar", "advance 1s\nadvnace 1s\n")}, `s.txtar:2: unknown command "advnace"`},
		"env file as scenario": {[]string{save(t, "v.env", "# mine\nexport A=1\n")}, "give it to --env-file"},
		"Markdown fence":       {[]string{save(t, "m.yaml", "```yaml\n"+cluster+"a\n```\n")}, "Markdown fence"},
		"no-break space":       {[]string{save(t, "m.yaml", strings.Replace(cluster, " ", "\u00a0", 1)+"a\n")}, "no-break space"},
		"empty folder":         {[]string{t.TempDir()}, "holds no .txtar file"},
		"bad env file":         {[]string{good, "--env-file", save(t, "v.env", "A=1\nB\n")}, "v.env:2: expected NAME=value"},
		"unknown defect":       {[]string{good, "--defect", "none"}, `unknown defect "none"`},
		"unknown setting":      {[]string{good, "--set", "none=1"}, "none"},
		"unknown server":       {[]string{"--kube", "kind"}, "choose one of embedded, envtest"},
		"negative seed":        {[]string{"--seed", "-1"}, "--seed"},
		"missing baseline":     {[]string{good, "--baseline", beside(good, "b.json")}, "--update-baseline writes it"},
		"output over input":    {[]string{good, "--trace", good}, "also an input"},
		"output over manifest": {[]string{save(t, "s.txtar", `apply "`+mine+`"`), "--trace", mine}, "also an input"},
		"output twice":         {[]string{good, "--html", beside(good, "x"), "--trace", beside(good, "x")}, "also given to --html"},
		"flag for a file":      {[]string{good, "--html", "--json"}, "needs the name of a file"},
		"real flag for fake":   {[]string{good, "--location", "eastus"}, "without --azure real"},
	} {
		t.Run(name, func(t *testing.T) {
			if r := sim(t, append([]string{"run"}, test.args...)...).want(t, exitBadInput, test.want); r.stdout != "" {
				t.Errorf("something ran:\n%s", r.stdout)
			}
		})
	}
	if load(t, good) != brief {
		t.Error("an input was overwritten")
	}
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	path := save(t, "brief.txtar", brief)
	if r := sim(t, "run", path, "--html", filepath.Join(path, "x.html")).want(t,
		exitEnvironment, "cannot write", "not a directory"); r.stdout != "" {
		t.Errorf("the run went ahead:\n%s", r.stdout)
	}

	// A limit on the size of files fails a write part-way, as a full disk does.
	old := save(t, "t.jsonl", "the old trace")
	command := shellLine(t, `ulimit -f 8 && sim run "$SCRIPT" --trace "$OLD"`)
	command.Env = append(command.Env, "SCRIPT="+path, "OLD="+old)
	finish(t, command).want(t, exitEnvironment, "cannot write "+old)
	if left, _ := os.ReadDir(filepath.Dir(old)); len(left) != 1 || load(t, old) != "the old trace" {
		t.Errorf("the folder holds %v, and the file %.40q", left, load(t, old))
	}
}

func TestARunThatNeverBeganKeepsAnOlderTrace(t *testing.T) {
	old := save(t, "t.jsonl", "the old trace")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if status := execute(ctx, []string{"run", "--trace", old}, strings.NewReader(""), io.Discard, io.Discard); status != exitInterrupted {
		t.Errorf("exit status %d; want %d", status, exitInterrupted)
	}
	if got := load(t, old); got != "the old trace" {
		t.Errorf("the file holds %.40q", got)
	}
}

func TestBaselineCatchesDebouncingTurnedOff(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline.json")
	sim(t, "run", "-q", "--baseline", path, "--update-baseline").want(t, exitPassed)
	// A seed that the update did not run stands for another build.
	sim(t, "run", "-q", "--baseline", path, "--seed", "100").want(t, exitPassed)
	sim(t, "run", "-q", "--baseline", path, "--set", "debouncing-timer=0").want(t, exitFailed, "(seed 1): baseline", "WHAT GREW", "ARM GET")
	sim(t, "run", save(t, "other.txtar", brief), "--baseline", path).want(t, exitBadInput, "none of these scenarios")
}
