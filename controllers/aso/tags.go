package aso

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/controllers/internal/loop"
)

// appliedTags names the tags that the operator may have written, so that it can remove those that leave the spec.
const appliedTags loop.Record = "serviceoperator.azure.com/applied-tags"

// ownTags returns the names to record. A spec in ASO's own form replaces all tags, and needs none.
func (p *pass) ownTags() []string {
	if !p.plain() {
		return nil
	}
	return slices.Collect(maps.Keys(p.Object.GetResource().Spec.Tags))
}

// recordTags adds the spec's tags to those that may have been applied, and reports whether any was new.
func (p *pass) recordTags() bool {
	known := appliedTags.Names(p.Object)
	appliedTags.Set(p.Object, append(p.ownTags(), known...))
	return len(appliedTags.Names(p.Object)) > len(known)
}

// hasDroppedTags reports whether a resource still has a tag that has left the spec.
func (p *pass) hasDroppedTags(resource json.RawMessage) bool {
	tags := gjson.GetBytes(resource, "tags").Map()
	return slices.ContainsFunc(appliedTags.Dropped(p.Object, p.ownTags()), func(name string) bool { return tags[name].Exists() })
}
