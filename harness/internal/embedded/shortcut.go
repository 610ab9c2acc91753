package embedded

// Most of what controllers write is merge patches of custom resources, and the
// real handler spends most of each on turning the object, above all its managed
// fields, into JSON and back. The shortcut takes the same steps, with the same
// pruning, defaulting and validation code, on an object that stays decoded. It
// serves only what is plain, and leaves the rest, untouched, to the real handler.
// TestShortcutAgreesWithHandler holds the two to the same bytes.

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/sjson"
	"go.etcd.io/etcd/client/v3/kubernetes"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// errNotPlain sends a request on to the real handler, as does any other error.
var errNotPlain = errors.New("not a plain request")

var plainManager = regexp.MustCompile(`^[ -~]{1,128}$`)

// shortcut answers a request if it can. If it cannot, it has changed nothing.
// Serve is the real handler.
func (c *cluster) shortcut(ctx context.Context, in apiserver.Request, query url.Values, info *request.RequestInfo,
	serve func() apiserver.Response,
) (apiserver.Response, error) {
	if in.Admit != nil || in.Accept != runtime.ContentTypeJSON || len(in.Body) > maxRequestBytes {
		return apiserver.Response{}, errNotPlain
	}
	if resourceOf(info) == leases && info.Verb == "update" {
		return c.renew(in, query, info)
	}
	compile := c.custom.Load().storedKind(info)
	if compile == nil || info.Verb != "patch" {
		return apiserver.Response{}, errNotPlain
	}
	kind, err := compile()
	if err != nil {
		return apiserver.Response{}, err
	}
	if in.ContentType == string(types.ApplyYAMLPatchType) {
		return c.reapply(ctx, kind, in, info, serve)
	}
	manager, plain := managerOf(in, query)
	if !plain || in.ContentType != string(types.MergePatchType) || kind.strategies[info.Subresource] == nil {
		return apiserver.Response{}, errNotPlain
	}
	patch, err := parsePlainPatch(in.Body)
	if err != nil {
		return apiserver.Response{}, err
	}
	return c.mergePatch(request.WithNamespace(ctx, info.Namespace), kind, info, patch, manager)
}

// managerOf returns the field manager of a write. A plain one has no other option.
func managerOf(in apiserver.Request, query url.Values) (manager string, plain bool) {
	if manager = query.Get("fieldManager"); manager == "" {
		manager, _, _ = strings.Cut(in.UserAgent, "/")
	}
	query.Del("fieldManager")
	return manager, len(query) == 0 && plainManager.MatchString(manager)
}

func (c *cluster) mergePatch(ctx context.Context, kind *customKind, info *request.RequestInfo,
	patch map[string]any, manager string,
) (apiserver.Response, error) {
	key := storageKey(info)
	old, err := c.load(ctx, key, kind)
	if err != nil {
		return apiserver.Response{}, err
	}
	object := old.object.DeepCopy()
	mergeInto(object.Object, patch)
	if err := kind.coerce(object, changesMetadata(patch)); err != nil {
		return apiserver.Response{}, err
	}
	if object.GetName() != info.Name || object.GetNamespace() != info.Namespace ||
		object.GetUID() != old.object.GetUID() || repeatsOwner(object) {
		return apiserver.Response{}, errNotPlain
	}
	if version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 63); version == 0 {
		return apiserver.Response{}, errNotPlain
	} else if int64(version) != old.revision {
		return apiserver.Refusal(apierrors.NewConflict(resourceOf(info), info.Name, errors.New(registry.OptimisticLockErrorMsg))), nil
	}

	changes, err := kind.compare(old.object, object, info.Subresource)
	if err != nil {
		return apiserver.Response{}, err
	}
	owners, err := old.owners.after(changes, metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: object.GetAPIVersion(), Subresource: info.Subresource,
	})
	if err != nil {
		return apiserver.Response{}, err
	}
	var warned anyWarning
	rules := kind.strategies[info.Subresource]
	if err := rest.BeforeUpdate(rules, warning.WithWarningRecorder(ctx, &warned), object, old.object); err != nil {
		return apiserver.Response{}, err
	}
	if warned {
		return apiserver.Response{}, errNotPlain
	}
	next := &decoded{object: object, owners: owners}
	if info.Subresource == "status" {
		next.idleApply = old.idleApply
	}
	if err := next.encode(len(old.value)); err != nil {
		return apiserver.Response{}, err
	}
	if registry.ShouldDeleteDuringUpdate(ctx, key, object, old.object) {
		return c.remove(ctx, key, old, next)
	}
	return c.store(key, old, next)
}

func resourceOf(info *request.RequestInfo) schema.GroupResource {
	return schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
}

func storageKey(info *request.RequestInfo) string {
	return apiserver.StorageKey(resourceOf(info), info.Namespace, info.Name)
}

// decoded is a stored custom resource. Nothing in it is ever changed.
type decoded struct {
	revision int64
	value    []byte
	// object lacks its managed fields.
	object *unstructured.Unstructured
	owners owners
	// idleApply is a request that is known to leave the object as it is.
	idleApply string
}

func (d *decoded) response() apiserver.Response {
	body, _ := sjson.SetBytes(d.value, "metadata.resourceVersion", d.object.GetResourceVersion()) // fails only on a bad path
	return success(body)
}

func success(body []byte) apiserver.Response {
	return apiserver.Response{Status: http.StatusOK, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: body}
}

func (c *cluster) load(ctx context.Context, key string, kind *customKind) (*decoded, error) {
	stored, err := etcd{}.Get(ctx, key, kubernetes.GetOptions{})
	if err != nil || stored.KV == nil {
		return nil, errNotPlain
	}
	if known, ok := c.decoded.Load(key); ok && known.(*decoded).revision == stored.KV.ModRevision {
		return known.(*decoded), nil
	}
	d := &decoded{value: stored.KV.Value}
	if d.object, d.owners, err = kind.decode(d.value); err != nil {
		return nil, err
	}
	d.setRevision(stored.KV.ModRevision)
	c.decoded.Store(key, d)
	return d, nil
}

// encode sets the value of a new version, which is of about the given size.
func (d *decoded) encode(size int) error {
	metadata := d.object.Object["metadata"].(map[string]any)
	delete(metadata, "resourceVersion")
	metadata["managedFields"] = d.owners
	value, err := appendJSON(make([]byte, 0, size+512), d.object.Object)
	delete(metadata, "managedFields")
	d.value = append(value, '\n')
	return err
}

func (d *decoded) setRevision(revision int64) {
	d.revision = revision
	d.object.SetResourceVersion(strconv.FormatInt(revision, 10))
}

// store replaces old with next, unless they are the same, and answers with it.
func (c *cluster) store(key string, old, next *decoded) (apiserver.Response, error) {
	revision := old.revision
	if !bytes.Equal(next.value, old.value) {
		put, err := c.data.put(key, next.value, old.revision)
		if err != nil || !put.Succeeded {
			return apiserver.Response{}, errNotPlain
		}
		revision = put.Revision
	}
	next.setRevision(revision)
	c.decoded.Store(key, next)
	return next.response(), nil
}

// remove deletes an object whose last finalizer has gone. The answer is the version that is never stored.
func (c *cluster) remove(ctx context.Context, key string, old, last *decoded) (apiserver.Response, error) {
	if deleted, err := (etcd{}).OptimisticDelete(ctx, key, old.revision, kubernetes.DeleteOptions{}); err != nil || !deleted.Succeeded {
		return apiserver.Response{}, errNotPlain
	}
	c.decoded.Delete(key)
	last.setRevision(old.revision)
	return last.response(), nil
}

func repeatsOwner(object *unstructured.Unstructured) bool {
	seen := map[types.UID]bool{}
	for _, owner := range object.GetOwnerReferences() {
		if seen[owner.UID] {
			return true
		}
		seen[owner.UID] = true
	}
	return false
}

// anyWarning records whether a request earned a warning.
type anyWarning bool

func (w *anyWarning) AddWarning(_, _ string) { *w = true }
