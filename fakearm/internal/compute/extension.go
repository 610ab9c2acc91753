package compute

import (
	"net/http"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Extensions run nothing. They take time, and fail when a fault says so.

const extensionsPath = "extensionProfile.extensions"

var extensionDefaults = doc.Must(`{"properties":{"autoUpgradeMinorVersion":false,"settings":{}}}`)

func extensionKinds() []*cloud.Kind {
	render := func(_ *cloud.Resource, view doc.Object) { view.Delete("properties.protectedSettings") }
	remove := func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
		return q.BeginDelete("extension.delete", retryAfter), nil
	}
	return []*cloud.Kind{{
		Type: namespace + "/virtualMachines/extensions", Dialect: dialect, Missing: cloud.ResourceNotFound,
		Put: putMachineExtension, Delete: remove, Render: render,
	}, {
		Type: instanceType + "/extensions", Dialect: dialect, Put: putMachineExtension, Delete: remove, Render: render,
	}, {
		Type: namespace + "/virtualMachineScaleSets/extensions", Dialect: dialect, Hidden: true,
		Orphaned: func(path armpath.Path) *cloud.Error {
			set, _, _ := strings.Cut(path.Name, "/")
			return cloud.Errorf(http.StatusNotFound, "ParentResourceNotFound",
				"Can not perform requested operation on nested resource. Parent resource '%s' not found.", set).FromGateway()
		},
		Put: putSetExtension, Delete: deleteSetExtension, Render: render,
	}}
}

func extensionFailure(name string) *cloud.Error {
	return cloud.Conflict("VMExtensionProvisioningError", "VM has reported a failure when processing extension '%s'.", name)
}

func putMachineExtension(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	m := machineOf(q.Parent)
	for _, r := range []*cloud.Resource{q.Parent, q.Resource} {
		if err := checkNotDeleting(r, "update"); err != nil {
			return nil, err
		}
	}
	if m.power != running && m.power != starting {
		return nil, notAllowed("Cannot modify extensions in the VM when the VM is not running.")
	}
	q.Body.Fill(extensionDefaults)
	q.Body.Set("location", m.Region())
	r := q.Store(q.Body)
	op := beginExtension(q, r)
	op.After(r.Duration("extension.write"), nil)
	return q.Written(r), nil
}

func beginExtension(q *cloud.Request, r *cloud.Resource) *cloud.Operation {
	earlier := r.Operations()
	op := q.Begin(r, retryAfter)
	for _, other := range earlier {
		op.Supersede(other)
	}
	if r.State = cloud.Updating; q.Resource == nil {
		r.State = cloud.Creating
	}
	op.Settle()
	return op
}

func checkExtensions(profile doc.Object) *cloud.Error {
	seen := map[string]bool{}
	for _, extension := range profile.Objects(extensionsPath) {
		name := strings.ToLower(extension.Text("name"))
		if name == "" || strings.Contains(name, "/") || seen[name] {
			return invalid("extensionProfile", "Every extension needs a name of its own.")
		}
		seen[name] = true
		extension.Delete("id", "type", "properties.provisioningState")
		extension.Fill(extensionDefaults)
	}
	return nil
}

// syncExtensions makes the set's children agree with the extensions in its model.
func (s *scaleSet) syncExtensions() {
	wanted := map[*cloud.Resource]bool{}
	for _, extension := range s.Doc.Objects(profilePath + "." + extensionsPath) {
		child := s.Child("extensions", extension.Text("name"))
		if child == nil {
			child = s.Add("/extensions/"+extension.Text("name"), nil)
			child.State = cloud.Succeeded
		}
		child.Doc, wanted[child] = extension.Clone(), true
	}
	for _, child := range s.Children("extensions") {
		if !wanted[child] {
			s.Cloud().Remove(child)
		}
	}
}

// editExtensions takes the named extension out of the model, and puts in the replacement, if any.
func (s *scaleSet) editExtensions(name string, replacement doc.Object) (changed bool) {
	const path = profilePath + "." + extensionsPath
	extensions := s.Doc.Objects(path)
	switch i := slices.IndexFunc(extensions, func(e doc.Object) bool { return e.Is("name", name) }); {
	case i >= 0 && replacement != nil:
		extensions[i] = replacement
	case i >= 0:
		extensions = slices.Delete(extensions, i, i+1)
	case replacement != nil:
		extensions = append(extensions, replacement)
	}
	s.Doc.Set(path, doc.Array(extensions))
	retag(s.Resource)
	return s.revise(s.model.size)
}

func putSetExtension(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s, name := scaleSetOf(q.Parent), q.Path.Leaf()
	for _, r := range []*cloud.Resource{q.Parent, q.Resource} {
		if err := checkNotDeleting(r, "update"); err != nil {
			return nil, err
		}
	}
	if !s.Doc.Has(profilePath) {
		return nil, notAllowed("Virtual Machine Scale Set '%s' has no virtualMachineProfile.", s.Name)
	}
	q.Body.Fill(extensionDefaults)
	q.Body.Set("name", name)
	changed := s.editExtensions(name, q.Body)
	r := s.Child("extensions", name)
	op := beginExtension(q, r)
	op.After(r.Duration("extension.write"), nil)
	if changed {
		s.rollOut(s.beginRollOut(op))
	}
	return q.Written(r), nil
}

// beginRollOut starts the upgrade that a change of extensions causes. It is the
// set's operation, so that it outlives the extension.
func (s *scaleSet) beginRollOut(cause *cloud.Operation) *cloud.Operation {
	op := s.pad(s.Cloud().Begin(s.Resource, cloud.Cause{Caller: cause.Caller, Method: http.MethodPost, Action: "upgrade"}))
	op.Settle()
	return op
}

func deleteSetExtension(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s, r := scaleSetOf(q.Parent), q.Resource
	if r.Deletion() != nil {
		return q.Accepted(r.Deletion()), nil
	}
	response := q.BeginDelete("extension.delete", retryAfter)
	response.Operation.Finally(func(op *cloud.Operation) {
		if op.Err == nil && !s.Gone() && s.editExtensions(r.Leaf(), nil) && s.State != cloud.Deleting {
			s.rollOut(s.beginRollOut(op))
		}
	})
	return response, nil
}

// extensions returns the views of a machine's own extensions, and of those of its model.
func (m *machine) extensions() []doc.Object {
	var all []doc.Object
	for _, child := range m.Children("extensions") {
		all = append(all, child.View())
	}
	if m.model == nil {
		return all
	}
	state := cloud.Succeeded
	if m.State == cloud.Creating || m.failure != nil && failsInGuest(m.failure) {
		state = m.State
	}
	for _, extension := range m.model.profile.Objects(extensionsPath) {
		view := extension.Clone()
		view["id"], view["type"] = m.ID+"/extensions/"+view.Text("name"), namespace+"/virtualMachines/extensions"
		view["location"] = m.Region()
		view.Set("properties.provisioningState", state)
		view.Delete("properties.protectedSettings")
		all = append(all, view)
	}
	return all
}
