// Package baseline keeps what each scenario costs in a file, and says what has
// grown since: requests to Azure by kind, reconciles, and time to converge.
package baseline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/output"
)

const (
	format  = "azsim-baseline"
	version = 1
	total   = "total"
)

// Seeds is how many seeds an update runs. Any change to the code shifts every
// schedule as a new seed would, so the file holds the worst of several.
const Seeds = 5

// File is a stored baseline.
type File struct {
	Format    string          `json:"format"`
	Version   int             `json:"version"`
	Tolerance Tolerance       `json:"tolerance"`
	Scenarios map[string]Cost `json:"scenarios"`
}

// Tolerance lets a figure grow by Percent, and then by the amount for its unit.
type Tolerance struct {
	Percent    int `json:"percent"`
	Requests   int `json:"requests"`
	Reconciles int `json:"reconciles"`
	Seconds    int `json:"seconds"`
}

// Cost is what one scenario may be expected to take.
type Cost struct {
	// ARMRequests is keyed by kind of request, and "total".
	ARMRequests map[string]int `json:"armRequests"`
	// Reconciles is keyed by process.
	Reconciles      map[string]int `json:"reconciles"`
	ConvergeSeconds int            `json:"convergeSeconds"`
}

// New returns a baseline with the usual tolerance and no scenarios.
func New() *File {
	return &File{
		Format: format, Version: version,
		Tolerance: Tolerance{Percent: 20, Requests: 5, Reconciles: 20, Seconds: 60},
		Scenarios: map[string]Cost{},
	}
}

// Read reads a baseline. Every error is an *input.Error.
func Read(path string) (*File, error) {
	data, err := input.Read(path)
	if err != nil {
		return nil, err
	}
	// A later version may have fields that this one would refuse.
	var head struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, explain(path, data, err)
	}
	if head.Format != format {
		return nil, input.Errorf(path, 0,
			`this is not a baseline, which has "format": %q; --update-baseline writes one to a new file`, format)
	}
	if head.Version != version {
		return nil, input.Errorf(path, lineOfKey(data, "version"),
			"the baseline has version %d, and this sim reads version %d", head.Version, version)
	}
	file := New()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(file); err != nil {
		return nil, explain(path, data, err)
	}
	if err := checkTokens(path, data); err != nil {
		return nil, err
	}
	if file.Scenarios == nil {
		file.Scenarios = map[string]Cost{}
	}
	return file, nil
}

// checkTokens refuses what the decoder accepts in silence: a key given twice,
// as a careless merge leaves it, and figures that no run can have.
func checkTokens(path string, data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	fail := func(format string, args ...any) error {
		return input.Errorf(path, lineAt(data, decoder.InputOffset()), format, args...)
	}
	var value func() error
	value = func() error {
		token, err := decoder.Token()
		if number, ok := token.(float64); ok && (number < 0 || number > math.MaxInt32) {
			return fail("the figure %.0f is not between 0 and %d", number, math.MaxInt32)
		}
		if token != json.Delim('{') {
			return err
		}
		for seen := map[json.Token]bool{}; decoder.More(); {
			key, _ := decoder.Token() // the document has been decoded once already
			if seen[key] {
				return fail("%q is given twice", key)
			}
			seen[key] = true
			if err := value(); err != nil {
				return err
			}
		}
		_, err = decoder.Token()
		return err
	}
	return value()
}

func explain(path string, data []byte, err error) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return input.Errorf(path, 0, "the baseline is empty; remove it, and --update-baseline will write a new one")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if bytes.HasPrefix(data[max(syntax.Offset-1, 0):], []byte("<<<<<<<")) {
			return input.Errorf(path, lineAt(data, syntax.Offset), "the baseline holds an unresolved merge conflict")
		}
		return input.Errorf(path, lineAt(data, syntax.Offset), "the baseline is not valid JSON: %v", err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		want := "an object"
		if name := mismatch.Type.Name(); name == "int" {
			want = "a whole number"
		} else if name == "string" {
			want = "a string"
		}
		return input.Errorf(path, lineAt(data, mismatch.Offset), "expected %s, but found %s", want, mismatch.Value)
	}
	// The decoder has no type for an unknown field, and gives no offset.
	cause := strings.TrimPrefix(err.Error(), "json: ")
	return input.Errorf(path, lineOfKey(data, strings.Trim(strings.TrimPrefix(cause, "unknown field "), `"`)), "%s", cause)
}

func lineOfKey(data []byte, key string) int {
	if offset := bytes.Index(data, []byte(`"`+key+`"`)); offset >= 0 {
		return lineAt(data, int64(offset)+1)
	}
	return 0
}

// lineAt gives the line of the byte before offset.
func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(max(offset-1, 0), int64(len(data)))], []byte("\n"))
}

// Write saves the baseline, whole or not at all.
func (f *File) Write(path string) error {
	return output.Write(path, 0o666, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(f)
	})
}

// Update stores, for a scenario, the highest of each figure in its runs.
func (f *File) Update(scenario string, runs ...report.Usage) {
	cost := Cost{ARMRequests: map[string]int{}, Reconciles: map[string]int{}}
	for _, usage := range runs {
		for kind, count := range usage.ARM {
			cost.ARMRequests[kind] = max(cost.ARMRequests[kind], count)
		}
		cost.ARMRequests[total] = max(cost.ARMRequests[total], usage.ARMRequests)
		for process, count := range usage.ReconcilesBy {
			cost.Reconciles[process] = max(cost.Reconciles[process], count)
		}
		cost.ConvergeSeconds = max(cost.ConvergeSeconds, int(math.Ceil(usage.Converged.Seconds())))
	}
	f.Scenarios[scenario] = cost
}

// Growth is a figure that has passed its limit.
type Growth struct {
	What            string
	Was, Limit, Now int
}

// Compare returns what grew beyond the tolerance. It reports false if the
// baseline does not know the scenario.
func (f *File) Compare(scenario string, usage report.Usage) ([]Growth, bool) {
	was, known := f.Scenarios[scenario]
	if !known {
		return nil, false
	}
	var grown []Growth
	check := func(what string, was, now, allowance int) {
		if limit := was + was*f.Tolerance.Percent/100 + allowance; now > limit {
			grown = append(grown, Growth{What: what, Was: was, Limit: limit, Now: now})
		}
	}
	check("ARM requests", was.ARMRequests[total], usage.ARMRequests, f.Tolerance.Requests)
	for _, kind := range slices.Sorted(maps.Keys(usage.ARM)) {
		check("ARM "+kind, was.ARMRequests[kind], usage.ARM[kind], f.Tolerance.Requests)
	}
	for _, process := range slices.Sorted(maps.Keys(usage.ReconcilesBy)) {
		check("reconciles of "+process, was.Reconciles[process], usage.ReconcilesBy[process], f.Tolerance.Reconciles)
	}
	check("seconds to converge", was.ConvergeSeconds, int(usage.Converged.Seconds()), f.Tolerance.Seconds)
	return grown, true
}

// Table lays out what grew.
func Table(grown []Growth) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "WHAT GREW\tBASELINE\tLIMIT\tNOW\tCHANGE")
	for _, g := range grown {
		change := "new"
		if g.Was > 0 {
			change = fmt.Sprintf("+%d%%", 100*(g.Now-g.Was)/g.Was)
		}
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\n", g.What, g.Was, g.Limit, g.Now, change)
	}
	_ = table.Flush() // a strings.Builder does not fail
	return strings.TrimSuffix(text.String(), "\n")
}
