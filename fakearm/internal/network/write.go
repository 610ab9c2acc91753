package network

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/rules"
)

// maxChildren bounds one collection. It is Azure's limit for subnets, and above its other limits.
const maxChildren = 3000

// change is one document of a write that has not been stored yet.
type change struct {
	*write
	row        *row
	fullType   string
	id         string
	collection string
	name       string
	doc        doc.Object
	old        *cloud.Resource // nil for a new resource
	parent     doc.Object
	// siblings are the documents of the same collection, as they will be.
	siblings []*change
	children []*change
	// prefixes are a subnet's, once they have been parsed.
	prefixes []netip.Prefix
}

// write is a PUT. Everything is checked before anything is stored.
type write struct {
	cloud *cloud.Cloud
	// rootID is the top-level resource that is written, or whose child is.
	rootID  string
	dropped []*cloud.Resource
	// present holds the keys of what the write stores, and false for what it drops.
	present map[string]bool
	// claimed counts the dynamic addresses that the write takes, by subnet, and static holds the others.
	claimed map[*cloud.Resource]int
	static  map[string]bool
}

func put(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if err := checkIdle(q); err != nil {
		return nil, err
	}
	top, err := plan(q)
	if err != nil {
		return nil, err
	}
	var before []any
	if q.Resource != nil {
		before = content(q.Resource)
	}
	old := q.Old()
	r := q.Store(top.doc)
	touched := top.store(r, old)
	changed := old == nil || !doc.Equal(before, content(r))
	retag(r.Root())

	// Recent recordings show interfaces written synchronously. Older ones have an operation that has ended.
	if r.Type == "networkInterfaces" && q.APIVersion() >= "2021" {
		setState(touched, cloud.Succeeded)
		return q.Written(r), nil
	}
	var duration time.Duration
	if changed && !top.row.instant {
		duration = r.Duration(cmp.Or(top.row.duration, "network.write"))
	}
	setState(touched, cloud.Updating)
	op := begin(q, r, cmp.Or(top.row.retryAfter, time.Second))
	op.After(duration, nil)
	op.Finally(func(op *cloud.Operation) {
		state := cloud.Succeeded
		if op.Status == cloud.Failed {
			state = cloud.Failed
		}
		setState(slices.DeleteFunc(touched, func(part *cloud.Resource) bool { return part.Busy() != nil }), state)
	})
	return q.Written(r), nil
}

func begin(q *cloud.Request, r *cloud.Resource, retryAfter time.Duration) *cloud.Operation {
	op := q.Begin(r, retryAfter)
	familyOf(r).op = op
	return op
}

// retag gives a resource and its children a new etag, which they share (recorded).
func retag(root *cloud.Resource) {
	f := familyOf(root)
	f.writes++
	etag := `W/"` + root.GUID("etag"+strconv.Itoa(f.writes)) + `"`
	for part := range root.Tree() {
		if part.Namespace == namespace {
			part.Etag = etag
		}
	}
}

func setState(resources []*cloud.Resource, state string) {
	for _, r := range resources {
		r.State = state
	}
}

// content is what a write has to change in order to take time. Tags are not part of it.
func content(r *cloud.Resource) []any {
	var all []any
	for part := range r.Tree() {
		all = append(all, part.Key, part.Doc.Get("properties"), part.Doc.Get("sku"))
	}
	return all
}

// running returns the operation that occupies the family of the request's resource.
func running(q *cloud.Request) *cloud.Operation {
	member := q.Resource
	if member == nil && strings.Contains(q.Path.Type, "/") {
		member = q.Parent
	}
	if member == nil {
		return nil
	}
	if op := familyOf(member).op; op != nil && op.Status == cloud.InProgress {
		return op
	}
	return nil
}

// checkIdle refuses a write while another runs on the resource or on a relative (recorded).
func checkIdle(q *cloud.Request) *cloud.Error {
	op := running(q)
	switch {
	case op == nil:
		return nil
	case strings.EqualFold(op.Path.ID, q.Path.ID):
		return cloud.Conflict("AnotherOperationInProgress", "Another operation on this or dependent resource is in progress. "+
			"To retrieve status of the operation use uri: %s.", q.StatusURL(op))
	}
	err := retryable().Because("RetryableErrorDueToAnotherOperation",
		"Operation %s (%s) is updating resource %s. The call can be retried in 11 seconds.", op.Method, op.ID, op.Path.ID)
	err.RetryAfter = 11 * time.Second
	return err
}

// retryable is the 429 of a resource that is busy. No token bucket is involved.
func retryable() *cloud.Error {
	return cloud.Errorf(http.StatusTooManyRequests, "RetryableError", "A retryable error occurred.")
}

func plan(q *cloud.Request) (*change, *cloud.Error) {
	w := &write{
		cloud: q.Cloud, rootID: q.Path.ID, present: map[string]bool{}, claimed: map[*cloud.Resource]int{}, static: map[string]bool{},
	}
	top := w.newChange(q.Path.Type, q.Path.ID, q.Body, q.Parent.Doc)
	if strings.Contains(q.Path.Type, "/") {
		w.rootID = q.Parent.Root().ID
		for _, sibling := range q.Parent.Children(top.collection) {
			if sibling != q.Resource {
				top.siblings = append(top.siblings, &change{id: sibling.ID, name: sibling.Leaf(), doc: sibling.Doc})
			}
		}
	}
	for _, collection := range top.row.inline {
		if err := top.split(q, collection); err != nil {
			return nil, err
		}
	}
	region := "" // peerings, endpoints and others may reach across regions
	if top.row == rowOf("networkInterfaces") {
		region = top.doc.Text("location")
	}
	for _, c := range append([]*change{top}, top.children...) {
		if c.row.check != nil {
			if err := c.row.check(c); err != nil {
				return nil, err
			}
		}
		if err := cmp.Or(c.checkReferences(region), c.checkRules(q, top)); err != nil {
			return nil, err
		}
	}
	for _, r := range w.dropped {
		if err := checkUnused(r, q.Resource); err != nil {
			return nil, err
		}
	}
	return top, nil
}

func (w *write) newChange(resourceType, id string, document, parent doc.Object) *change {
	row := rowOf(resourceType)
	document.Delete("id", "name", "type", "etag")
	properties := document.Ensure("properties")
	properties.Delete("provisioningState", "resourceGuid")
	properties.Delete(row.readOnly...)
	for member := range row.backReferences {
		properties.Delete(member)
	}
	old := w.cloud.Find(id)
	if old != nil && row.defaults.Has("sku") && !document.Has("sku") { // the default would be a change (assumed)
		document.Keep(old.Doc, "sku")
	}
	document.Fill(row.defaults)
	w.present[strings.ToLower(id)] = true
	return &change{
		write: w, row: row, fullType: namespace + "/" + resourceType, id: id, collection: armpath.Last(resourceType),
		name: armpath.Last(id), doc: document, old: old, parent: parent,
	}
}

// checkRules applies the table of rules to the change, which is top or one of its children.
func (c *change) checkRules(q *cloud.Request, top *change) *cloud.Error {
	w := rules.Write{Request: q, Type: c.fullType, ID: c.id, Name: c.name, New: c.doc, Parent: c.parent}
	if c.old != nil {
		w.Old = c.old.Doc
	}
	holder := q.Resource
	if c == top {
		holder = q.Parent
	}
	w.Related = func(yield func(rules.Part) bool) {
		for _, other := range top.children {
			if other != c && !yield(rules.Part{Name: other.name, Doc: other.doc}) {
				return
			}
		}
		if holder == nil {
			return
		}
		for _, other := range holder.AllChildren() {
			if _, decided := c.present[other.Key]; !decided && !yield(rules.Part{Name: other.Leaf(), Doc: other.Doc}) {
				return
			}
		}
	}
	return rules.Check(w)
}

// keptWhenOmitted reports whether a PUT without the collection leaves it alone.
// The rule for subnets is documented; the others are assumed.
func keptWhenOmitted(collection, apiVersion string) bool {
	return collection == "virtualNetworkPeerings" || collection == "inboundNatRules" ||
		collection == "subnets" && apiVersion >= "2023-09-01"
}

// split turns an inline collection into changes of its own.
func (c *change) split(q *cloud.Request, collection string) *cloud.Error {
	member := "properties." + collection
	items, sent := c.doc.Objects(member), c.doc.Has(member)
	switch {
	case len(items) != len(c.doc.List(member)) || sent && c.doc.List(member) == nil:
		return cloud.BadRequest("InvalidRequestFormat", "Cannot parse the request.").Because("InvalidJson",
			"'%s' must be an array of objects.", member)
	case len(items) > maxChildren:
		return cloud.BadRequest("LimitExceeded", "Resource %s cannot have more than %d %s.", c.id, maxChildren, collection)
	case !sent && keptWhenOmitted(collection, q.APIVersion()):
		return nil
	}
	c.doc.Delete(member)
	first := len(c.children)
	for _, item := range items {
		name := cmp.Or(item.Text("name"), armpath.Last(item.Text("id")))
		id := c.id + "/" + collection + "/" + name
		if name == "" || strings.Contains(name, "/") {
			return cloud.BadRequest("InvalidResourceName", "Resource name '%s' in %s is invalid.", name, member)
		}
		if c.present[strings.ToLower(id)] {
			return cloud.BadRequest("DuplicateResourceName", "Resource %s has two child resources with the same name (%s).", c.id, name)
		}
		child := c.newChange(q.Path.Type+"/"+collection, id, item, c.doc)
		child.siblings = c.children[first:] // each pair is compared once
		c.children = append(c.children, child)
	}
	if c.old != nil {
		for _, child := range c.old.Children(collection) {
			if !c.present[child.Key] {
				c.present[child.Key] = false
				c.dropped = append(c.dropped, child)
			}
		}
	}
	return nil
}

func (c *change) checkReferences(region string) *cloud.Error {
	if c.row.loose {
		return nil
	}
	for _, id := range c.doc.References() {
		path, _ := armpath.Parse(id)
		present, decided := c.present[strings.ToLower(path.ID)]
		if present || path.Namespace != namespace || rowOf(path.Type) == rows["*"] {
			continue
		}
		target := c.cloud.Find(id)
		switch {
		case target == nil || decided, !inRegion(target, region):
			return invalidReference(id, c.id)
		case strings.EqualFold(target.Root().ID, c.rootID):
		case target.State == cloud.Updating || target.State == cloud.Deleting || target.Root().State == cloud.Deleting:
			return retryable().Because("ReferencedResourceNotProvisioned",
				"Cannot proceed with operation because resource %s used by resource %s "+
					"is not in Succeeded state. Resource is in %s state.", id, c.id, target.State)
		case target.Type == "publicIPAddresses":
			for _, user := range target.Referrers() {
				if !strings.EqualFold(user.Root().ID, c.rootID) {
					return cloud.BadRequest("PublicIPAddressInUse",
						"Resource %s is referencing public IP address %s that is already allocated to resource %s.", c.id, id, user.ID)
				}
			}
		}
	}
	return nil
}

func invalidReference(id, from string) *cloud.Error {
	return cloud.BadRequest("InvalidResourceReference", "Resource %s referenced by resource %s was not found. "+
		"Please make sure that the referenced resource exists, and that both resources are in the same region.", id, from)
}

// CheckReferences refuses another provider's document if it names a network resource that is
// absent, going or in another region.
func CheckReferences(c *cloud.Cloud, from, region string, document doc.Object) *cloud.Error {
	for _, id := range document.References() {
		if path, _ := armpath.Parse(id); path.Namespace == namespace && rowOf(path.Type) != rows["*"] {
			if target := c.Find(id); target == nil || target.State == cloud.Deleting ||
				target.Root().State == cloud.Deleting || !inRegion(target, region) {
				return invalidReference(id, from)
			}
		}
	}
	return nil
}

// inRegion reports whether a resource can be used from a region. Empty means any.
func inRegion(r *cloud.Resource, region string) bool {
	return region == "" || r.Region() == "global" || strings.EqualFold(r.Region(), strings.ReplaceAll(region, " ", ""))
}

// store applies a checked change to r, which holds its document already, and returns all that it wrote.
func (c *change) store(r *cloud.Resource, old doc.Object) []*cloud.Resource {
	for _, child := range c.dropped {
		c.cloud.Remove(child)
	}
	touched, olds := []*cloud.Resource{r}, []doc.Object{old}
	for _, child := range c.children {
		if child.old == nil {
			touched, olds = append(touched, r.Add("/"+child.collection+"/"+child.name, child.doc)), append(olds, nil)
		} else {
			touched, olds = append(touched, child.old), append(olds, child.old.Doc)
			child.old.Doc = child.doc
		}
	}
	// Static addresses go first, so that a dynamic one cannot take their place.
	for _, static := range []bool{true, false} {
		for i, part := range touched {
			if row := rowOf(part.Type); isStatic(part.Doc) == static {
				if !row.loose {
					part.Link()
				}
				if row.commit != nil {
					row.commit(part, olds[i])
				}
			}
		}
	}
	return touched
}

// patch changes only tags, at once (recorded).
func patch(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if err := checkIdle(q); err != nil {
		return nil, err
	}
	q.Resource.Doc.Keep(q.Body, "tags")
	retag(q.Resource.Root())
	return q.Written(q.Resource), nil
}

// checkUnused refuses to remove r while anything outside boundary needs it or a part of it.
func checkUnused(r, boundary *cloud.Resource) *cloud.Error {
	for part := range r.Tree() {
		if refuse := rowOf(part.Type).inUse; refuse != nil {
			for _, user := range part.Referrers() {
				if user.Within(boundary) {
					continue
				}
				if err := refuse(part, user); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func remove(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	r, op := q.Resource, running(q)
	if op != nil && op == r.Deletion() {
		return q.Accepted(op), nil
	}
	if op != nil && !strings.HasPrefix(strings.ToLower(op.Path.ID)+"/", r.Key+"/") {
		return nil, checkIdle(q)
	}
	if err := checkUnused(r, r); err != nil {
		return nil, err
	}
	if op != nil {
		op.Abort(cloud.Conflict(cloud.Canceled, "Operation was canceled.").Because("CanceledAndSupersededDueToAnotherOperation",
			"Operation %s was canceled and superseded by the deletion of %s.", op.ID, r.ID))
	}
	retryAfter := 10 * time.Second
	if root := r.Root(); root.Type == "networkSecurityGroups" || root.Type == "routeTables" {
		retryAfter = cmp.Or(rowOf(root.Type).retryAfter, time.Second)
	}
	response := q.BeginDelete("network.delete", retryAfter)
	familyOf(r).op = response.Operation
	retag(r.Root())
	return response, nil
}
