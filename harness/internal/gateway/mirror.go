package gateway

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A mirror holds every object that was written through the gateway, as the API
// server last returned it.
type mirror struct {
	revision   int
	tables     map[schema.GroupResource]*table
	kinds      map[schema.GroupKind]*table
	byUID      map[types.UID]*object
	dependents map[types.UID]sets.Set[types.UID] // by owner
	// lastCurrent is when each revision was last known to be the newest.
	lastCurrent map[int]time.Time
}

// A table holds the objects of one resource.
type table struct {
	objects []*object // sorted by namespace and name
	history []change  // for watches and lists that start in the past
}

// A change is one write to one object. One of its sides may be nil.
type change struct {
	revision      int
	before, after *object
}

// latest returns the object as it is after the change, or as it was if it is gone.
func (c change) latest() *object { return cmp.Or(c.after, c.before) }

func newMirror() mirror {
	return mirror{
		revision: 1,
		tables:   map[schema.GroupResource]*table{}, kinds: map[schema.GroupKind]*table{},
		byUID: map[types.UID]*object{}, dependents: map[types.UID]sets.Set[types.UID]{},
		lastCurrent: map[int]time.Time{},
	}
}

func (m *mirror) version() string { return strconv.Itoa(m.revision) }

func (m *mirror) table(resource schema.GroupVersionResource) *table {
	t := m.tables[resource.GroupResource()]
	if t == nil {
		t = &table{}
		m.tables[resource.GroupResource()] = t
	}
	return t
}

func (t *table) search(namespace, name string) (index int, found bool) {
	return slices.BinarySearchFunc(t.objects, name, func(o *object, name string) int {
		return cmp.Or(cmp.Compare(o.namespace, namespace), cmp.Compare(o.name, name))
	})
}

func (t *table) get(namespace, name string) *object {
	if i, found := t.search(namespace, name); found {
		return t.objects[i]
	}
	return nil
}

func (t *table) list(s selector) []*object {
	var selected []*object
	for _, o := range t.objects {
		if s.matches(o) {
			selected = append(selected, o)
		}
	}
	return selected
}

func (t *table) insert(o *object) {
	i, _ := t.search(o.namespace, o.name)
	t.objects = slices.Insert(t.objects, i, o)
}

func (t *table) delete(o *object) {
	i, _ := t.search(o.namespace, o.name)
	t.objects = slices.Delete(t.objects, i, i+1)
}

// since returns the changes after a revision.
func (t *table) since(revision int) []change {
	first, _ := slices.BinarySearchFunc(t.history, revision+1, func(c change, next int) int { return c.revision - next })
	return t.history[first:]
}

// at returns the objects as they were at a revision.
func (t *table) at(revision int) *table {
	past := &table{objects: slices.Clone(t.objects)}
	for _, undone := range slices.Backward(t.since(revision)) {
		if undone.after != nil {
			past.delete(undone.after)
		}
		if undone.before != nil {
			past.insert(undone.before)
		}
	}
	return past
}

// put adds an object that the mirror does not hold.
func (m *mirror) put(o *object) {
	t := m.table(o.resource)
	t.insert(o)
	m.kinds[schema.GroupKind{Group: o.resource.Group, Kind: o.kind}] = t
	m.byUID[o.uid()] = o
	for _, owner := range o.owners {
		if m.dependents[owner.UID] == nil {
			m.dependents[owner.UID] = sets.New[types.UID]()
		}
		m.dependents[owner.UID].Insert(o.uid())
	}
}

// drop removes an object that the mirror holds.
func (m *mirror) drop(o *object) {
	m.table(o.resource).delete(o)
	delete(m.byUID, o.uid())
	for _, owner := range o.owners {
		m.dependents[owner.UID].Delete(o.uid())
	}
	o.forget()
}

func (m *mirror) record(c change) {
	if c.before != nil {
		m.drop(c.before)
	}
	if c.after != nil {
		m.put(c.after)
	}
	t := m.table(c.latest().resource)
	t.history = append(t.history, c)
	m.lastCurrent[c.revision-1] = time.Now()
}

// dependentsOf returns the objects that name owner, in a fixed order.
func (m *mirror) dependentsOf(owner types.UID) []*object {
	var found []*object
	for uid := range m.dependents[owner] {
		found = append(found, m.byUID[uid])
	}
	slices.SortFunc(found, compareObjects)
	return found
}

// contentsOf returns the objects in a namespace, in a fixed order.
func (m *mirror) contentsOf(namespace string) []*object {
	var found []*object
	for _, t := range m.tables {
		found = append(found, t.list(selector{namespace: namespace})...)
	}
	slices.SortFunc(found, compareObjects)
	return found
}

func compareObjects(a, b *object) int {
	return cmp.Or(cmp.Compare(a.resource.Group, b.resource.Group), cmp.Compare(a.resource.Resource, b.resource.Resource),
		cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
}
