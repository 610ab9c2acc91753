package gateway

// This file serves reads and watches of objects that are stored in one version and
// wanted in another. Each is served as stored, and the result is then converted.

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// A convertedRead is a get, a list or a watch that may need a conversion webhook.
type convertedRead struct {
	cluster    *Cluster
	request    *request
	definition *apiserver.Definition
	// looking is set if the read must take no time, and so fails in place of a call.
	looking bool
}

// convertedRead returns nil if the request needs no conversion webhook.
func (c *Cluster) convertedRead(q *request) *convertedRead {
	d := c.store.Definitions()[q.resource.GroupResource()]
	if !d.Converts() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	inOtherVersion := func(o *object) bool { return o.resource != q.resource }
	if d.Stores(q.resource.Version) && !slices.ContainsFunc(c.table(q.resource).objects, inOtherVersion) {
		return nil
	}
	return &convertedRead{cluster: c, request: q, definition: d}
}

// asStored has serve answer the request with whole objects, as they are stored.
func (r *convertedRead) asStored(serve func(*request) reply) reply {
	selector, _ := fields.ParseSelector(r.request.query.Get("fieldSelector")) // describe will refuse a bad one
	if selector != nil && !r.definition.Stores(r.request.resource.Version) {
		for _, requirement := range selector.Requirements() {
			if !strings.HasPrefix(requirement.Field, "metadata.") {
				return refusal(apierrors.NewBadRequest("selecting by " + requirement.Field + " is simulated only in the storage version"))
			}
		}
	}
	q := *r.request
	q.asStored = true
	return serve(&q)
}

// read serves a get or a list.
func (r *convertedRead) read() reply {
	q := r.request
	if q.subresource == "scale" || strings.Contains(q.accept, "as=Table") {
		return r.askServer()
	}
	answer := r.asStored(r.cluster.read)
	if !answer.succeeded() {
		return answer
	}
	var err error
	if q.verb == verbGet {
		answer.body, err = r.render(answer.body)
	} else {
		answer.body, err = r.renderList(answer.body)
	}
	if err != nil {
		return refusal(failedConversion(err))
	}
	return answer
}

// askServer serves what only the server can make of an object.
func (r *convertedRead) askServer() reply {
	c, q := r.cluster, r.request
	if r.looking {
		return c.read(q)
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	conversion := c.newConversion(q)
	in := apiserver.Request{Method: http.MethodGet, URI: q.path + "?" + q.query.Encode(), Accept: q.accept, Convert: conversion.convert}
	if q.subresource != "scale" {
		return c.server.do(c.store, in)
	}
	in.Accept = runtime.ContentTypeJSON
	answer := c.server.do(c.store, in)
	if o := conversion.source(answer, c.get(q.target)); o != nil {
		return o.stamps.virtualReply(answer, q.view())
	}
	return answer
}

// render returns a stored document in the form that the caller wants.
func (r *convertedRead) render(document []byte) (_ []byte, err error) {
	q := r.request
	if versionOf(document) != q.resource.Version {
		if r.looking {
			return nil, conversionError(document, apiserver.ErrNoConversion)
		}
		if document, err = r.cluster.convert(r.definition, q.of(document), document, q.resource.GroupVersion().String()); err != nil {
			return nil, err
		}
		if document, err = applySchema(r.definition, document, prune); err != nil {
			return nil, err
		}
	}
	if q.wantsMetadata() {
		return onlyMetadata(document), nil
	}
	return document, nil
}

func prune(object any, s *structuralschema.Structural) {
	pruning.Prune(object, s, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s)
}

func (r *convertedRead) renderList(list []byte) ([]byte, error) {
	var items [][]byte
	for _, stored := range gjson.GetBytes(list, "items").Array() {
		item, err := r.render([]byte(stored.Raw))
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if r.request.wantsMetadata() {
		list = setString(setString(list, "kind", partialKind.Kind+"List"), "apiVersion", partialKind.GroupVersion().String())
	}
	return sjson.SetRawBytes(list, "items", slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]")))
}

func failedConversion(err error) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: err.Error(),
	}}
}

// watch serves a watch, which a failed conversion ends.
func (r *convertedRead) watch(x *exchange, gvk schema.GroupVersionKind) reply {
	answer := r.asStored(func(q *request) reply { return r.cluster.openWatch(x, q, gvk) })
	if answer.stream != nil {
		answer.stream = &convertedWatch{Closer: answer.stream, read: r, events: bufio.NewReader(answer.stream)}
	}
	return answer
}

// A convertedWatch converts each event of a watch as its caller reads it.
type convertedWatch struct {
	io.Closer
	read   *convertedRead
	events *bufio.Reader // one to a line
	unread bytes.Buffer
	failed bool
}

func (w *convertedWatch) Read(p []byte) (int, error) {
	if w.unread.Len() == 0 && !w.failed {
		line, err := w.events.ReadBytes('\n')
		if err != nil {
			return 0, err
		}
		kind, document := apiwatch.EventType(gjson.GetBytes(line, "type").Str), []byte(gjson.GetBytes(line, "object").Raw)
		if kind != apiwatch.Error {
			document, err = w.read.render(document) // a bookmark has the right version already
		}
		if err != nil {
			kind, document, w.failed = apiwatch.Error, encodeStatus(failedConversion(err).ErrStatus), true
		}
		w.unread.Write(appendEvent(nil, kind, document))
	}
	return w.unread.Read(p)
}

// decodeAs is [object.decode] for a reader that only looks, and so cannot convert.
func (c *Cluster) decodeAs(o *object, version string, blank runtime.Object) (runtime.Object, error) {
	_, metadataOnly := blank.(*metav1.PartialObjectMetadata)
	if o.resource.Version != version && !metadataOnly && c.store.Definitions()[o.resource.GroupResource()].Converts() {
		return nil, fmt.Errorf("%s is stored as %s, not %s: %w", o.object(), o.resource.Version, version, apiserver.ErrNoConversion)
	}
	return o.decode(blank)
}
