package trace

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"regexp"
	"slices"
)

// Digest identifies a run by the time, actor, verb, object and outcome of every
// step. Bodies are left out, so both API servers give the same digest. A digest
// is stable for one build, not across releases.
func Digest(events []Event) string {
	sum := sha256.New()
	var record []byte
	for _, e := range events {
		if !e.IsStep() {
			continue
		}
		record = binary.AppendVarint(record[:0], int64(e.At))
		for _, field := range e.identity() {
			record = append(append(record, field...), 0)
		}
		sum.Write(record)
	}
	return short(sum)
}

// generated matches the suffixes of generateName, and GUIDs.
var generated = regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2456789]{5}([_/-]|$)|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// WriteOrder identifies the order of a run's writes, without times or generated
// names. Two seeds with different write orders tested different interleavings.
func WriteOrder(events []Event) string {
	sum := sha256.New()
	for _, e := range events {
		if e.IsWrite() {
			_, _ = fmt.Fprintln(sum, e.Actor, e.Cluster, e.Verb, withoutGeneratedNames(e.Object), e.Outcome)
		}
	}
	return short(sum)
}

func withoutGeneratedNames(object string) string {
	for generated.MatchString(object) { // neighbouring suffixes share a hyphen
		object = generated.ReplaceAllString(object, "$1")
	}
	return object
}

func short(sum hash.Hash) string { return hex.EncodeToString(sum.Sum(nil)[:8]) }

// A Divergence is the first step at which two runs part.
type Divergence struct {
	// Step is the number of that step.
	Step int
	// A and B are that step in each run. One is nil if its run had ended.
	A, B *Event
}

// Diverge compares two traces as [Digest] does, and returns nil if they agree.
func Diverge(a, b []Event) *Divergence {
	a, b = steps(a), steps(b)
	for i := range max(len(a), len(b)) {
		d := Divergence{Step: i + 1}
		if i < len(a) {
			d.A = &a[i]
		}
		if i < len(b) {
			d.B = &b[i]
		}
		if d.A == nil || d.B == nil || d.A.At != d.B.At || d.A.identity() != d.B.identity() {
			return new(d)
		}
	}
	return nil
}

func steps(events []Event) []Event {
	return slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return !e.IsStep() })
}

// String shows both sides of the step.
func (d *Divergence) String() string {
	side := func(e *Event) string {
		if e == nil {
			return "(the run had ended)"
		}
		return e.String()
	}
	return fmt.Sprintf("the runs part at step %d:\n- %s\n+ %s", d.Step, side(d.A), side(d.B))
}
