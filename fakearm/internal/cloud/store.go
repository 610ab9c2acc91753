package cloud

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Provisioning states and operation statuses.
const (
	Creating   = "Creating"
	Updating   = "Updating"
	Deleting   = "Deleting"
	InProgress = "InProgress"
	Succeeded  = "Succeeded"
	Failed     = "Failed"
	Canceled   = "Canceled"
)

// Resource is a subscription, a group, a resource or a child resource.
type Resource struct {
	armpath.Path
	// Key is the ID in lower case.
	Key    string
	Kind   *Kind
	Parent *Resource
	// Doc is what clients have set, with defaults. It lacks id, name, type,
	// etag and provisioningState, and whatever Kind.Render derives.
	Doc         doc.Object
	State, Etag string
	Created     time.Time
	Creator     string
	// Data belongs to the resource's provider.
	Data any

	cloud      *Cloud
	sequence   uint64
	gone       bool
	draws      int
	begun      int
	held       resourceList
	children   map[string]*resourceList // held, by full type in lower case
	operations []*Operation
	references []*Resource
	referrers  map[*Resource]struct{}
	json       []byte
	jsonAt     uint64
}

type typeKey struct{ subscription, fullType string }

// resourceList holds resources in the order of their creation. Removal leaves a gap
// until half are gaps, so it takes constant time on average.
type resourceList struct {
	items []*Resource
	gaps  int
}

func (s *resourceList) noteRemoval() (empty bool) {
	if s.gaps++; s.gaps*2 >= len(s.items) {
		s.items, s.gaps = s.list(), 0
	}
	return len(s.items) == 0
}

func (s *resourceList) list() []*Resource {
	if s == nil || len(s.items) == 0 {
		return nil
	}
	present := make([]*Resource, 0, len(s.items)-s.gaps)
	for _, r := range s.items {
		if !r.gone {
			present = append(present, r)
		}
	}
	return present
}

func addTo[K comparable](lists map[K]*resourceList, key K, r *Resource) {
	if lists[key] == nil {
		lists[key] = &resourceList{}
	}
	lists[key].items = append(lists[key].items, r)
}

func removeFrom[K comparable](lists map[K]*resourceList, key K) {
	if lists[key].noteRemoval() {
		delete(lists, key)
	}
}

// ByAge sorts resources, oldest first.
func ByAge(resources []*Resource) []*Resource {
	slices.SortFunc(resources, func(a, b *Resource) int { return cmp.Compare(a.sequence, b.sequence) })
	return resources
}

// Find returns the resource with an ID, or nil.
func (c *Cloud) Find(id string) *Resource {
	if r := c.resources[strings.ToLower(id)]; r != nil {
		return r
	}
	if path, ok := armpath.Parse(id); ok && path.Tail == "" && len(path.ID) != len(id) {
		return c.resources[strings.ToLower(path.ID)] // stray slashes
	}
	return nil
}

// All returns every resource but subscriptions, oldest first.
func (c *Cloud) All() []*Resource { return c.all.list() }

// OfType returns a subscription's resources of one full type, oldest first.
func (c *Cloud) OfType(subscription, fullType string) []*Resource {
	return c.byType[typeKey{strings.ToLower(subscription), strings.ToLower(fullType)}].list()
}

// subscription returns a subscription. Any ID will do; it is stored only while
// it holds something, so that reads cannot make the cloud grow.
func (c *Cloud) subscription(id string) *Resource {
	path := armpath.Path{ID: "/subscriptions/" + id, Subscription: id, Type: armpath.SubscriptionType, Name: id}
	key := strings.ToLower(path.ID)
	if r := c.resources[key]; r != nil {
		return r
	}
	return &Resource{Path: path, Key: key, Kind: c.kindOf(path.FullType()), Doc: doc.Object{}, cloud: c}
}

// Add creates a resource in r. The suffix is the rest of its ID, such as "/subnets/a".
func (r *Resource) Add(suffix string, document doc.Object) *Resource {
	c := r.cloud
	path, _ := armpath.Parse(r.ID + suffix)
	child := &Resource{
		Path: path, Key: strings.ToLower(path.ID), Kind: c.kindOf(path.FullType()), Parent: r, Doc: document,
		Created: c.now, Creator: c.cause.Caller, cloud: c, sequence: c.next(),
	}
	if r.children == nil {
		r.children = map[string]*resourceList{}
	}
	c.resources[r.Key], c.resources[child.Key] = r, child
	c.all.items, r.held.items = append(c.all.items, child), append(r.held.items, child)
	key := child.typeKey()
	addTo(r.children, key.fullType, child)
	addTo(c.byType, key, child)
	if !child.Kind.Modelled() && len(c.written) < maxGaps {
		c.written[key.fullType] = true
	}
	if !child.Kind.Hidden {
		c.Emit(Event{Kind: ResourceCreated, Path: path})
	}
	return child
}

func (r *Resource) typeKey() typeKey {
	return typeKey{strings.ToLower(r.Subscription), strings.ToLower(r.FullType())}
}

// Remove takes a resource and all that it holds out of the store, ends the
// operations on them, and drops the references to them that remain.
func (c *Cloud) Remove(r *Resource) {
	if r == nil || r.gone {
		return
	}
	r.gone = true
	for _, child := range slices.Backward(r.AllChildren()) {
		c.Remove(child)
	}
	delete(c.resources, r.Key)
	c.all.noteRemoval()
	r.Parent.held.noteRemoval()
	key := r.typeKey()
	removeFrom(c.byType, key)
	removeFrom(r.Parent.children, key.fullType)
	if r.Parent.Parent == nil && len(r.Parent.children) == 0 && len(r.Parent.Doc) == 0 {
		delete(c.resources, r.Parent.Key)
	}
	r.LinkTo()
	for _, referrer := range r.Referrers() {
		referrer.Doc = referrer.Doc.Clone()
		referrer.Doc.DropReferences(func(id string) bool { return strings.EqualFold(id, r.ID) })
		referrer.references = slices.DeleteFunc(referrer.references, func(other *Resource) bool { return other == r })
	}
	if !r.Kind.Hidden {
		c.Emit(Event{Kind: ResourceDeleted, Path: r.Path})
	}
	for _, op := range r.Operations() {
		op.loseResource()
	}
	if r.Kind.Removed != nil {
		r.Kind.Removed(r)
	}
}

// SetTags replaces the resource's tags from outside its provider; nil removes them. A change moves the
// etag, as the provider's own PATCH does (assumed), so that a conditional PUT cannot undo it.
func (r *Resource) SetTags(tags doc.Object) {
	changed := !doc.Equal(r.Doc.Object("tags").Clone(), tags.Clone())
	if r.Doc.Delete("tags"); tags != nil {
		r.Doc.Set("tags", tags)
	}
	if retag := r.Kind.dialect().Retag; changed && retag != nil && r.Etag != "" {
		retag(r)
	}
}

// Gone reports whether the resource has been removed.
func (r *Resource) Gone() bool { return r.gone }

// Cloud returns the cloud that holds the resource.
func (r *Resource) Cloud() *Cloud { return r.cloud }

// Child returns a child by its collection and name, or nil.
func (r *Resource) Child(collection, name string) *Resource {
	return r.cloud.resources[r.Key+strings.ToLower("/"+collection+"/"+name)]
}

// Children returns one collection of a resource, oldest first.
func (r *Resource) Children(collection string) []*Resource {
	return r.children[strings.ToLower(r.FullType()+"/"+collection)].list()
}

// AllChildren returns whatever the resource holds directly, oldest first.
func (r *Resource) AllChildren() []*Resource { return r.held.list() }

// Tree yields the resource and everything below it, parents first.
func (r *Resource) Tree() iter.Seq[*Resource] {
	return func(yield func(*Resource) bool) {
		for pending := []*Resource{r}; len(pending) > 0 && yield(pending[0]); {
			pending = append(pending[1:], pending[0].AllChildren()...)
		}
	}
}

// Root returns the top-level resource that r is, or is a child of.
func (r *Resource) Root() *Resource {
	for strings.Contains(r.Type, "/") {
		r = r.Parent
	}
	return r
}

// Within reports whether r is other or lies below it.
func (r *Resource) Within(other *Resource) bool {
	for ; r != nil; r = r.Parent {
		if r == other {
			return true
		}
	}
	return false
}

// Region returns the location of the resource, or of what holds it.
func (r *Resource) Region() string {
	for ; r != nil; r = r.Parent {
		if location := r.Doc.Text("location"); location != "" {
			return location
		}
	}
	return "global"
}

// View returns the resource as a GET shows it.
func (r *Resource) View() doc.Object {
	view := r.Doc.Clone()
	view["id"], view["name"], view["type"] = r.ID, r.Leaf(), r.FullType()
	if r.Etag != "" {
		view["etag"] = r.Etag
	}
	if !r.Kind.Stateless {
		view.Set("properties.provisioningState", r.State)
	}
	if r.Kind.Render != nil {
		r.Kind.Render(r, view)
	}
	return view
}

// JSON is View, encoded. It is kept until the cloud next changes.
func (r *Resource) JSON() []byte {
	if r.jsonAt != r.cloud.version {
		r.json, r.jsonAt = r.View().JSON(), r.cloud.version
	}
	return r.json
}

// Facts are what a provider tells others about a resource, beyond its document.
type Facts struct {
	Capacity                                                     int
	PowerState, ComputerName, Size, Zone, ScaleSetID, CustomData string
	// ReservedFor is the ID of the virtual machine that a network interface is being kept for.
	ReservedFor string
}

// Facts returns what the resource's provider has to say.
func (r *Resource) Facts() Facts {
	if data, ok := r.Data.(interface{ Facts() Facts }); ok {
		return data.Facts()
	}
	return Facts{}
}

// Retain stores a subscription that has been given something to remember.
func (c *Cloud) Retain(subscription *Resource) { c.resources[subscription.Key] = subscription }
