// Package rules is the table of what Azure refuses, with the source of each rule.
//
// A rule judges either a request as it arrives, or a [Write]: a document that its provider has
// completed and is about to store. Refusals that follow from a model, such as a full subnet or a
// missing reference, are with that model.
package rules

import (
	"iter"
	"net/http"
	"slices"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Rule is one thing that Azure refuses.
type Rule struct {
	// Types are the full types that the rule is about. With none, it is about all.
	Types []string
	// Refuses and Source are the rule's line in the manual.
	Refuses, Source string

	// A rule has one of these.
	request func(*cloud.Request) *cloud.Error
	write   func(*Write) *cloud.Error
}

func (r *Rule) covers(fullType string) bool {
	return r.Types == nil || slices.Contains(r.Types, fullType)
}

// Write is one document that a request is about to store. It may be a child that its parent's PUT holds.
type Write struct {
	// Request is the one that makes the write.
	Request *cloud.Request
	// Type is a full type.
	Type, ID, Name string
	// Old is nil for a new resource. New has its defaults.
	Old, New doc.Object
	// Parent is the document of what holds the resource, as it will be.
	Parent doc.Object
	// Related are, for a child, in Network, the other children of its parent. For an AKS cluster or
	// pool they are all of the cluster's pools. Their documents are as they will be.
	Related iter.Seq[Part]
	// DefaultVersion is true if the AKS cluster's version is one that the fake chose.
	DefaultVersion bool
}

// Part is a child resource.
type Part struct {
	Name string
	Doc  doc.Object
}

func (w *Write) find(id string) *cloud.Resource { return w.Request.Cloud.Find(id) }

// Check returns the error of the first rule that a write breaks, or nil.
func Check(w Write) *cloud.Error {
	for i := range Table {
		if rule := &Table[i]; rule.write != nil && rule.covers(w.Type) {
			if err := rule.write(&w); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckDocument is [Check] for the resource that a request names.
func CheckDocument(q *cloud.Request, document doc.Object) *cloud.Error {
	return Check(Write{Request: q, Type: q.Path.FullType(), ID: q.Path.ID, Name: q.Path.Leaf(), Old: q.Old(), New: document})
}

// Screen returns the error of the first rule that a request breaks, or nil.
func Screen(q *cloud.Request) *cloud.Error {
	if q.Method == http.MethodGet || q.Method == http.MethodHead { // only two rules apply, and reads must be fast
		if err := unknownVersion(q); err != nil {
			return err
		}
		return unknownType(q)
	}
	fullType := q.Path.FullType()
	for i := range Table {
		if rule := &Table[i]; rule.request != nil && rule.covers(fullType) {
			if err := rule.request(q); err != nil {
				return err
			}
		}
	}
	return nil
}
