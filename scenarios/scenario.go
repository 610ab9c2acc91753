// Package scenarios runs scripts against a Cluster API management cluster and
// an Azure provider: the bundled one, or your own.
//
// The world holds upstream Cluster API's core reconcilers, the provider, and
// stand-ins for kubeadm and the kubelets. Every run is held to the standing
// invariants. docs/script.md describes the language, and docs/scenarios.md the
// catalog.
//
//	simulator, err := scenarios.New(scenarios.Config{})
//	...
//	defer simulator.Close()
//	scenario, err := scenarios.Load("machinepool-lifecycle", nil)
//	...
//	result := simulator.Run(ctx, scenario, scenarios.Options{Seed: 1})
//
// Package scenariotest does all that from `go test` in one call, and explores too.
package scenarios

import (
	"embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/script"
	"github.com/azsim/azsim/scenarios/internal/engine"
)

//go:embed catalog/*.txtar library/*.yaml
var bundled embed.FS

const extension = ".txtar"

// looksLikeManifest matches text that opens, after any comments, as no script can.
var looksLikeManifest = regexp.MustCompile(`\A(?:\s*#.*\n)*\s*(?:---|[{\[]|\w+:)`)

// Variables gives the value of a manifest's variable, and whether it is set.
// [os.LookupEnv] is one. Nil has none.
type Variables = func(name string) (string, bool)

// A Scenario is a script that has been checked. It can be run any number of times.
type Scenario struct {
	name    string
	program *engine.Program
}

// A Line is one command of a scenario. Its Number is zero if no file holds it,
// as with the commands that run a manifest.
type Line struct {
	// File and Number say where the line stands. Lines count from 1.
	File   string
	Number int
	// Text is the command as it was written.
	Text string
}

// Names returns the names of the catalog's scenarios, in order.
func Names() []string {
	entries, _ := bundled.ReadDir("catalog") // it is embedded
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), extension)
	}
	slices.Sort(names)
	return names
}

// Summary says in a sentence what a scenario of the catalog shows, without the
// work of loading it. It returns "" for any other name.
func Summary(name string) string {
	data, _ := fromCatalog(name)
	file, err := script.Parse(name, data)
	if err != nil {
		return ""
	}
	return file.Summary
}

func fromCatalog(name string) ([]byte, bool) {
	data, err := bundled.ReadFile("catalog/" + name + extension)
	return data, err == nil
}

func fromLibrary(name string) []byte {
	data, _ := bundled.ReadFile("library/" + name) // nil if there is none
	return data
}

// A Verb is a script command of your own. It is given the words that follow its
// name, and its error fails the line.
type Verb = func(w *harness.World, args []string) error

// A Loader reads scenarios. The zero value knows no variables, and only the
// commands of docs/script.md.
type Loader struct {
	// Variables fill those of manifests. The catalog takes none.
	Variables Variables
	// Verbs are further commands, by name. One that has a built-in command's name
	// takes its place, so a command that a later release adds breaks no script.
	Verbs map[string]Verb
	// With are the paths of scripts whose lines come before each scenario's own, as
	// for the flag --with. They take Variables even where the scenario takes none.
	With []string
	// Progress is told how the build of a program is going. Nil means silence.
	Progress io.Writer
}

// sources returns what any scenario may draw on.
func (l Loader) sources() engine.Sources {
	with := engine.With{Paths: l.With, Variables: l.Variables}
	return engine.Sources{Library: fromLibrary, Verbs: l.Verbs, With: with, Progress: l.Progress}
}

// Load is [Loader.Load] with only variables.
func Load(nameOrPath string, variables Variables) (*Scenario, error) {
	return Loader{Variables: variables}.Load(nameOrPath)
}

// Parse is [Loader.Parse] with only variables.
func Parse(path string, data []byte, variables Variables) (*Scenario, error) {
	return Loader{Variables: variables}.Parse(path, data)
}

// Load returns a scenario of the catalog by its name, or else reads a file and parses it.
// Manifests whose paths are joined by commas make one scenario.
func (l Loader) Load(nameOrPath string) (*Scenario, error) {
	if data, ok := fromCatalog(nameOrPath); ok {
		program, err := engine.Compile(nameOrPath+extension, data, l.sources())
		return named(nameOrPath, program, err)
	}
	data, err := input.Read(nameOrPath)
	if paths := strings.Split(nameOrPath, input.Together); errors.Is(err, fs.ErrNotExist) && len(paths) > 1 {
		return l.loadTogether(paths)
	}
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(nameOrPath, "./"+string(os.PathSeparator)) {
		return nil, input.Errorf("", 0, "unknown scenario %q (sim list shows the catalog)%s",
			nameOrPath, input.Suggest(nameOrPath, Names()))
	}
	if err != nil {
		return nil, err
	}
	return l.Parse(nameOrPath, data)
}

// Parse checks a scenario whole, manifests included. An error names the file,
// the line and the cause of each mistake.
//
// If path ends in .yaml, .yml or .json, data is a manifest, and the scenario
// applies it, waits until it is ready, deletes it, and waits until nothing is
// left in Azure. If it ends in .txtar, data is a script, which may apply files
// beside path. With any other name, such as a pipe's, the text decides.
func (l Loader) Parse(path string, data []byte) (*Scenario, error) {
	name := nameOf(path)
	sources := l.sources()
	sources.Variables = l.Variables
	if input.IsManifest(path) || filepath.Ext(path) != extension && looksLikeManifest.Match(data) {
		program, err := engine.CompileManifest([]engine.Manifest{{Path: path, Data: data}}, sources)
		return named(name, program, err)
	}
	sources.Dir = filepath.Dir(path)
	program, err := engine.Compile(path, data, sources)
	return named(name, program, err)
}

// loadTogether makes one scenario of several manifests, and names it after the last.
func (l Loader) loadTogether(paths []string) (*Scenario, error) {
	manifests := make([]engine.Manifest, len(paths))
	for i, path := range paths {
		data, err := input.Read(path)
		if err != nil {
			return nil, err
		}
		manifests[i] = engine.Manifest{Path: path, Data: data}
	}
	sources := l.sources()
	sources.Variables = l.Variables
	program, err := engine.CompileManifest(manifests, sources)
	return named(nameOf(paths[len(paths)-1]), program, err)
}

func nameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func named(name string, program *engine.Program, err error) (*Scenario, error) {
	if err != nil {
		return nil, err
	}
	return &Scenario{name, program}, nil
}

// Name returns the name of the scenario's file, less its folder and extension.
func (s *Scenario) Name() string { return s.name }

// Summary returns the first paragraph of the opening comment.
func (s *Scenario) Summary() string { return s.program.Summary }

// IsManifest reports whether the scenario was made from a manifest, not a script.
func (s *Scenario) IsManifest() bool { return s.program.Manifest }

// Warnings names the objects that will be skipped, such as add-ons, and the
// fields that look misspelt.
func (s *Scenario) Warnings() []string { return slices.Clone(s.program.Warnings) }

// Files returns the paths of the files that hold the manifests which it applies.
func (s *Scenario) Files() []string { return s.program.Files() }

// Seed returns the seed that the scenario names, if it names one.
func (s *Scenario) Seed() (uint64, bool) {
	if s.program.Seed == nil {
		return 0, false
	}
	return *s.program.Seed, true
}

// Defects returns the defects that the scenario switches on.
func (s *Scenario) Defects() []defect.Name { return slices.Clone(s.program.Defects) }

// NeedsFake returns the first line that cannot run against real Azure, if there is one.
func (s *Scenario) NeedsFake() (Line, bool) {
	if s.program.NeedsFake == nil {
		return Line{}, false
	}
	return Line(*s.program.NeedsFake), true
}

// Skipped says why a simulator with this configuration does not run the scenario, or
// returns "". One that is marked `bundled` is run with no other provider.
func (s *Scenario) Skipped(config Config) string { return s.program.Skipped(config.Provider != nil) }

// Objects returns every object that the scenario applies, as it would be stored.
func (s *Scenario) Objects() []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(s.program.Objects))
	for i, object := range s.program.Objects {
		objects[i] = object.DeepCopy()
	}
	return objects
}

// Script returns the scenario as a self-contained file: its manifests attached,
// and its variables written out. Those that fill a Secret are replaced.
func (s *Scenario) Script() []byte { return s.program.Script() }
