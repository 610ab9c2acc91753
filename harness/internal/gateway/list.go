package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	optionscheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage"
)

// compactionAge is how long a list can be continued, or asked for at a past
// version. A real server allows between one and two times as much.
const compactionAge = 5 * time.Minute

// listOptions are the options of a list or a watch, found to be in order.
type listOptions struct {
	internalversion.ListOptions
	selector selector
	// revision is ResourceVersion as a number. Zero means any.
	revision int
}

func (q *request) listOptions() (options listOptions, _ *apierrors.StatusError) {
	parsed := &options.ListOptions
	if err := optionscheme.ParameterCodec.DecodeParameters(q.query, metav1.SchemeGroupVersion, parsed); err != nil {
		return options, apierrors.NewBadRequest(err.Error())
	}
	if errs := validation.ValidateListOptions(parsed, true); len(errs) > 0 {
		return options, apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", errs)
	}
	revision, err := strconv.ParseUint(cmp.Or(parsed.ResourceVersion, "0"), 10, 62)
	if err != nil {
		return options, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version: %v", err))
	}
	options.revision, options.selector = int(revision), newSelector(q.namespace, parsed.LabelSelector, parsed.FieldSelector)
	return options, nil
}

// checkReached refuses a version from the future. The caller holds c.mu.
func (c *Cluster) checkReached(revision int) *apierrors.StatusError {
	if revision <= c.revision {
		return nil
	}
	return statusOf(storage.NewTooLargeResourceVersionError(uint64(revision), uint64(c.revision), 1))
}

func statusOf(err error) *apierrors.StatusError {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status
	}
	return apierrors.NewInternalError(err)
}

func (c *Cluster) list(q *request, gvk schema.GroupVersionKind) reply {
	options, err := q.listOptions()
	if err != nil {
		return refusal(err)
	}
	objects, metadata, err := c.page(q.resource, options)
	if err != nil {
		return refusal(err)
	}
	items := make([][]byte, len(objects))
	for i, o := range objects {
		items[i] = o.render(q.view())
	}
	gvk = q.view().kindOf(gvk)
	gvk.Kind += "List"
	return success(slices.Concat(typeHeader(gvk), []byte(`"metadata":`), encode(metadata),
		[]byte(`,"items":[`), bytes.Join(items, []byte(",")), []byte("]}")))
}

// page returns one page of a list. All the pages show the cluster as it was at the first.
func (c *Cluster) page(resource schema.GroupVersionResource, options listOptions) ([]*object, metav1.ListMeta, *apierrors.StatusError) {
	c.mu.Lock()
	defer c.mu.Unlock()
	revision, start, err := c.pageStart(options)
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	limit := int(options.Limit)
	if options.ResourceVersion == "0" && options.Continue == "" {
		limit = 0 // a real server answers this from its cache, whole
	}
	rest := c.table(resource).at(revision).list(selector{namespace: options.selector.namespace})
	if namespace, name, continued := strings.Cut(start, ":"); continued {
		first, _ := (&table{objects: rest}).search(namespace, name)
		rest = rest[first:]
	}
	var page []*object
	for ; len(rest) > 0 && (limit <= 0 || len(page) < limit); rest = rest[1:] {
		if options.selector.matches(rest[0]) {
			page = append(page, rest[0])
		}
	}
	metadata := metav1.ListMeta{ResourceVersion: strconv.Itoa(revision)}
	if len(rest) > 0 { // even if none of them matches: the last page may be empty
		metadata.Continue = continueToken(rest[0].namespace+":"+rest[0].name, revision)
		if options.selector.takesAll() {
			metadata.RemainingItemCount = new(int64(len(rest)))
		}
	}
	return page, metadata, nil
}

// pageStart returns the revision that a page shows, and the "namespace:name" at
// which it begins, if it is not the first.
func (c *Cluster) pageStart(options listOptions) (revision int, start string, _ *apierrors.StatusError) {
	exact, start, err := storage.ValidateListOptions("/", storage.APIObjectVersioner{}, storage.ListOptions{
		ResourceVersion: options.ResourceVersion, ResourceVersionMatch: options.ResourceVersionMatch, Recursive: true,
		Predicate: storage.SelectionPredicate{Limit: options.Limit, Continue: options.Continue},
	})
	if err != nil {
		return 0, "", statusOf(err)
	}
	revision, start = int(exact), strings.TrimPrefix(start, "/")
	if err := c.checkReached(max(revision, options.revision)); err != nil {
		return 0, "", err
	}
	switch {
	case revision == 0 || revision == c.revision && start == "":
		c.lastCurrent[c.revision] = time.Now()
		return c.revision, start, nil
	case time.Since(c.lastCurrent[revision]) <= compactionAge:
		return revision, start, nil
	case start == "":
		return 0, "", apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	default:
		expired := apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result.")
		expired.ErrStatus.Continue = continueToken(start, -1) // for whoever can do without consistency
		return 0, "", expired
	}
}

func continueToken(start string, revision int) string {
	token, _ := storage.EncodeContinue("/"+start, "/", int64(revision)) // it fails only if the key lacks the prefix
	return token
}
