package doc

import (
	"slices"
	"strings"
)

// Set puts a value at a path, making the objects on the way.
func (o Object) Set(path string, value any) {
	if i := strings.LastIndexByte(path, '.'); i >= 0 {
		o, path = o.Ensure(path[:i]), path[i+1:]
	}
	o[o.key(path)] = value
}

// Ensure returns the object at a path, making it if need be.
func (o Object) Ensure(path string) Object {
	for name := range strings.SplitSeq(path, ".") {
		key := o.key(name)
		next, _ := o[key].(Object)
		if next == nil {
			next = Object{}
			o[key] = next
		}
		o = next
	}
	return o
}

// Default puts a value at a path that has none.
func (o Object) Default(path string, value any) {
	if !o.Has(path) {
		o.Set(path, value)
	}
}

// Keep copies the values that another object has at some paths.
func (o Object) Keep(from Object, paths ...string) {
	for _, path := range paths {
		if value := from.Get(path); value != nil {
			o.Set(path, clone(value))
		}
	}
}

// Delete removes the values at some paths.
func (o Object) Delete(paths ...string) {
	for _, path := range paths {
		holder := o
		if i := strings.LastIndexByte(path, '.'); i >= 0 {
			holder, path = o.Object(path[:i]), path[i+1:]
		}
		delete(holder, holder.key(path))
	}
}

// Clone returns a deep copy without nulls. It is never nil.
func (o Object) Clone() Object {
	copied := make(Object, len(o))
	for name, value := range o {
		if value != nil {
			copied[name] = clone(value)
		}
	}
	return copied
}

func clone(value any) any {
	switch value := value.(type) {
	case Object:
		return value.Clone()
	case []any:
		copied := make([]any, 0, len(value))
		for _, item := range value {
			if item != nil {
				copied = append(copied, clone(item))
			}
		}
		return copied
	}
	return value
}

// Fill adds, at every depth, the members of defaults that the object lacks.
func (o Object) Fill(defaults Object) {
	if o == nil {
		return
	}
	for name, value := range defaults {
		switch have := o[o.key(name)].(type) {
		case nil:
			o[o.key(name)] = clone(value)
		case Object:
			inner, _ := value.(Object)
			have.Fill(inner)
		}
	}
}

// Merged returns a copy with a JSON merge patch (RFC 7386) applied, except
// that "tags" is replaced whole, as it is in Azure.
func (o Object) Merged(patch Object) Object {
	merged := o.Clone()
	merged.merge(patch)
	merged.Keep(patch, "tags")
	return merged
}

func (o Object) merge(patch Object) {
	// Spellings come from the object as it was, so that the order of the loop
	// does not matter and a huge patch takes linear time.
	spellings := make(map[string]string, len(o))
	for _, name := range o.Names() {
		spellings[strings.ToLower(name)] = name
	}
	for _, name := range patch.Names() {
		key, known := spellings[strings.ToLower(name)]
		if !known {
			key = name
		}
		have, haveObject := o[key].(Object)
		switch inner, isObject := patch[name].(Object); {
		case patch[name] == nil:
			delete(o, key)
		case haveObject && isObject:
			have.merge(inner)
		default:
			o[key] = clone(patch[name])
		}
	}
}

// References returns the "id" of every object nested in this one, sorted.
func (o Object) References() []string {
	var ids []string
	var visit func(value any)
	visit = func(value any) {
		switch value := value.(type) {
		case Object:
			if id := value.Text("id"); id != "" {
				ids = append(ids, id)
			}
			for _, member := range value {
				visit(member)
			}
		case []any:
			for _, item := range value {
				visit(item)
			}
		}
	}
	for _, member := range o {
		visit(member)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// DropReferences removes every nested object whose "id" is gone.
func (o Object) DropReferences(gone func(id string) bool) {
	drop := func(value any) bool {
		object, _ := value.(Object)
		if id := object.Text("id"); id != "" && gone(id) {
			return true
		}
		object.DropReferences(gone)
		return false
	}
	for name, value := range o {
		if list, ok := value.([]any); ok {
			o[name] = slices.DeleteFunc(list, drop)
		} else if drop(value) {
			delete(o, name)
		}
	}
}
