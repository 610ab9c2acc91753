package scenarios_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${NAME}\n"

func parse(t testing.TB, text string, variables map[string]string) *scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.Parse("test.txtar", []byte(text), input.Overlay(variables, nil))
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func TestMistakesAreFoundBeforeAnythingRuns(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                                "test.txtar:1: the scenario holds no commands",
		"advance 1s\naply pool.yaml":               `test.txtar:2: unknown command "aply"; did you mean "apply"?`,
		"advance":                                  "the duration is missing; usage: advance DURATION",
		"advance 10":                               `"10" is not a duration`,
		"advance -1s":                              `"-1s" is not a duration`,
		"advance 1s 2s":                            `unexpected "2s"`,
		"settle quite=1m":                          `unknown option "quite"; did you mean "quiet"?`,
		"settle quiet=1m quiet=2m":                 "quiet= is given twice",
		"apply pools.yaml":                         `did you mean "pool.yaml"?`,
		"apply pool.yaml WORKER=3":                 `pool.yaml has no variable WORKER; did you mean "WORKERS"?`,
		"apply pool.yaml WORKERS=many":             "spec.replicas: want a whole number",
		"apply a.yaml\n-- a.yaml --\n" + configMap: "test.txtar:6: variable NAME is not set",
		"scale machinepol/demo 3":                  `unknown kind "machinepol"; did you mean "machinepool"?`,
		"scale machinepool/demo three":             `"three" is not a whole number`,
		"delete machine/default/demo":              "a namespace is given with namespace=",
		"patch cluster/demo paused":                "is not a mapping",
		"annotate cluster/demo paused":             "is not KEY=VALUE or KEY-",
		"await arm PUT count<=3":                   "nothing to wait for",
		"await redy":                               `did you mean "ready"?`,
		"expect cluster 'self.spec.paused = 1'":    "at column 18",
		"expect cluster count>=3 count<=2":         "no number meets these counts",
		"expect azure virtualMachineScaleSet":      `did you mean "virtualMachineScaleSets"?`,
		"expect arm PUT caller=provder":            `unknown process "provder"`,
		"expect arm since=start":                   "no earlier line is `mark start`",
		"expect reconcile status=failed":           `unknown status "failed"`,
		"expect fault throttle":                    `no earlier line injects a fault called "throttle"`,
		"fault throtle PUT":                        "throtle",
		"expect arm PUTT count=0":                  `"PUTT" is neither a method nor a resource type`,
		"fault throttle DELET":                     `"DELET" is neither a method nor a resource type`,
		"fault kube-error patch azurecluster/demo": `did you mean "azureclusters"?`,
		"fault watch-lag machinepols delay=1s":     `did you mean "machinepools"?`,
		"fault error GET action=instanceVeiw":      `did you mean "instanceView"?`,
		"expect arm GET action=lst count=0":        `did you mean "list"?`,
		"expect arm status=2OO count=0":            "want an HTTP status",
		"expect kube status=Succeeded count=0":     "want an HTTP status",
		"expect reconcile azuremachinpool count=0": `did you mean "azuremachinepool"?`,
		"await reconcile mp/demo-mp-0":             `did you mean "machinepool"?`,
		"set core-quota=0":                         "must be more than zero",
		"set page-size=0":                          "must be more than zero",
		"set zone-capacity.estus/1=0":              `unknown zone "estus/1"`,
		"set zone-capacity.eastus/9=0":             `unknown zone "eastus/9"`,
		"set restricted-sizes=large":               "not the name of a size",
		"fault crash provder":                      `did you mean "provider"?`,
		"crash provder":                            `did you mean "provider"?`,
		"outside resize virtualMachineScaleSets":   `unknown change "resize"`,
		"outside put virtualNetworks/mine {}":      "PROVIDER/TYPE/NAME",
		"set debounce-timer=0":                     `unknown setting "debounce-timer"`,
		"set sync-period=0":                        "must be more than zero",
		"set limit.none=1/1/1s":                    "unknown name; want one of",
		"advance 1s\nset throttling=off":           "test.txtar:2: this line must come before the first command",
		"advance 1s\nseed 2":                       "test.txtar:2: this line must come before the first command",
		"try seed 2":                               "must stand on a line of its own",
		"repeat 9 try repeat 9 step":               "repeat runs one plain command",
		"format 2":                                 "format 2 is not known",
		"defect no-debouce":                        `did you mean "no-debounce"?`,
		"crsh aso\nadvance 1s\nstrt aso":           "test.txtar:3:",
	} {
		_, err := scenarios.Parse("test.txtar", []byte(text), nil)
		if !input.IsError(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want an input error with %q", text, err, want)
		}
	}
}

func TestNamesOfTheUsersOwnAreNotMistakes(t *testing.T) {
	scenario := parse(t, `fault kube-error patch widgets/a
fault watch-break azure*
expect reconcile clustercache
expect arm POST action=listClusterAdminCredential status=error
expect kube status=4??`, nil)
	if warnings := scenario.Warnings(); len(warnings) > 0 {
		t.Error(warnings)
	}
}

func TestAFieldThatIsNotActedOnGetsAWarning(t *testing.T) {
	got := parse(t, `apply a.yaml
patch azuremachinepool '{spec: {strategy: {rollingUpdate: {maxSurg: 1}}}}'
-- a.yaml --
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachinePool
metadata: {name: a}
spec:
  location: eastus
  stratgy: {type: RollingUpdate}
  somethingNew: true
  template: {vmSize: Standard_D2s_v3, osDisk: {osType: Linux}}
`, nil).Warnings()
	want := []string{
		`test.txtar:10: AzureMachinePool a: spec.somethingNew has no effect`,
		`test.txtar:9: AzureMachinePool a: spec.stratgy has no effect; did you mean "strategy"?`,
		`patch azuremachinepool: spec.strategy.rollingUpdate.maxSurg has no effect; did you mean "maxSurge"?`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
	for _, name := range scenarios.Names() {
		if warnings := load(t, name, nil).Warnings(); len(warnings) > 0 {
			t.Errorf("%s: %q", name, warnings)
		}
	}
}

func TestLoadNamesWhatIsMissing(t *testing.T) {
	addOn := filepath.Join(t.TempDir(), "add-on.yaml")
	if err := os.WriteFile(addOn, []byte(strings.ReplaceAll(configMap, "${NAME}", "a")), 0o666); err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]string{
		"machinepool-lifecyle": `did you mean "machinepool-lifecycle"?`,
		"missing.yaml":         "missing.yaml: no such file",
		addOn:                  "the manifest holds no Cluster",
	} {
		if _, err := scenarios.Load(source, nil); !input.IsError(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("Load(%s) = %v; want an input error with %q", source, err, want)
		}
	}
}

func TestAFileWithoutAKnownExtensionIsToldByItsText(t *testing.T) {
	cluster, err := os.ReadFile("library/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{string(cluster): true, "---\n" + string(cluster): true, "# note: a script\nadvance 1s": false} {
		if scenario, err := scenarios.Parse("/dev/fd/env=63", []byte(text), nil); err != nil || scenario.IsManifest() != want {
			t.Errorf("%.30q gave %v; want IsManifest() to be %v", text, err, want)
		}
	}
}

func TestNeedsFakeNamesTheFirstLineThatDoes(t *testing.T) {
	if line, needs := parse(t, "fault throttle PUT\ncrash provider\nexpect arm PUT", nil).NeedsFake(); needs {
		t.Errorf("%v was said to need the fake", line)
	}
	for _, text := range []string{"fault fail PUT", "outside delete disks", "await operation", "try show buckets"} {
		if line, _ := parse(t, "advance 1s\n"+text+"\noutside evict virtualMachines", nil).NeedsFake(); line.Number != 2 ||
			line.Text != text {
			t.Errorf("NeedsFake() = %v; want line 2, %s", line, text)
		}
	}
}

func TestScriptStandsAlone(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: '${SECRET_NAME}'}\nstringData: {value: '${CLIENT_SECRET}'}\n"
	const text = "seed 7\napply pool.yaml\napply a.yaml\n-- a.yaml --\n" + configMap + "---\n" + secret
	saved := string(parse(t, text, map[string]string{
		"NAME": "one", "SECRET_NAME": "login", "CLIENT_SECRET": "hunter2", "POOL": "unseen",
	}).Script())
	if strings.Contains(saved, "hunter2") {
		t.Errorf("a secret was saved:\n%s", saved)
	}

	again := parse(t, saved, map[string]string{"NAME": "other", "POOL": "unseen"})
	var names []string
	for _, object := range again.Objects() {
		names = append(names, object.GetName())
	}
	if got, want := strings.Join(names, " "), "demo-mp-0 demo-mp-0 demo-mp-0 one login"; got != want {
		t.Errorf("the saved file applies %s; want %s", got, want)
	}
	if seed, _ := again.Seed(); seed != 7 || string(again.Script()) != saved {
		t.Errorf("saved again, with seed %d:\n%s\nwant:\n%s", seed, again.Script(), saved)
	}
}

// FuzzCheck covers the verbs' arguments. The syntax has a target of its own.
func FuzzCheck(f *testing.F) {
	for _, name := range scenarios.Names() {
		data, err := os.ReadFile("catalog/" + name + ".txtar")
		if err != nil {
			f.Fatal(err)
		}
		commands, _, _ := strings.Cut(string(data), "\n-- ")
		for line := range strings.Lines(commands) {
			if line[0] != '#' && !strings.HasPrefix(line, "apply") {
				f.Add(line)
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "apply") || strings.Contains(text, "autoscaler") {
			t.Skip("these read whatever file they are given")
		}
		scenario, err := scenarios.Parse("fuzz.txtar", []byte(text), nil)
		if err != nil {
			if !input.IsError(err) {
				t.Fatalf("not an input error: %v", err)
			}
			return
		}
		if _, err := scenarios.Parse("saved.txtar", scenario.Script(), nil); err != nil {
			t.Fatalf("the saved form is refused: %v\n%s", err, scenario.Script())
		}
	})
}
