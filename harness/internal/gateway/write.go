package gateway

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/trace"
)

// write sends a write to the server and mirrors what it did.
func (c *Cluster) write(q *request) (reply, []trace.Change) {
	gvk, _ := c.server.describe(c.store, q) // serve has seen it succeed
	c.writing.Lock()
	defer c.writing.Unlock()

	if err := c.checkTerminating(q); err != nil {
		return refusal(err), nil
	}
	if q.resource == crdResource {
		defer c.endOutdatedWatches(c.store.Definitions())
	}

	q.query.Del("timeout") // it would run on the wall clock
	body, before := c.actualBody(q), c.get(q.target)
	admission, conversion := c.newAdmission(q, gvk), c.newConversion(q)
	answer := c.server.do(c.store, apiserver.Request{
		Method: q.method, URI: q.path + "?" + q.query.Encode(), Body: body, Admit: admission.admitFunc(), Convert: conversion.convert,
		Accept: runtime.ContentTypeJSON, ContentType: q.contentType, UserAgent: q.userAgent,
	})
	before = cmp.Or(c.get(q.target), before) // other writes may have come while a webhook ran
	changes, err := c.mirrorWrite(q, answer)
	changes = append(conversion.changes, changes...)
	if err = cmp.Or(answer.err, err); err != nil { // the mirror can no longer be trusted
		c.gateway.scheduler.Stop(fmt.Errorf("the API server of cluster %q failed: %w", c.name, err))
		return reply{err: err}, changes
	}
	if admission.denial != nil {
		answer.body = encodeStatus(admission.denial.ErrStatus)
		answer.status = int(admission.denial.ErrStatus.Code)
	}
	switch after := conversion.source(answer, c.get(q.target)); {
	case !answer.succeeded() && before == nil:
	case q.verb == verbDeleteCollection:
		answer.body = encodeStatus(metav1.Status{Status: metav1.StatusSuccess})
	case after != nil && len(changes) > 0 && q.returnsObject() && after.resource == q.resource:
		answer.body = after.render(q.view())
	case after != nil:
		answer = after.stamps.virtualReply(answer, q.view())
	case before != nil:
		answer = before.stamps.virtualReply(answer, q.view())
	default: // a dry run of a creation
		answer = c.newStamps(q.whole()).virtualReply(answer, q.view())
	}
	return answer, changes
}

// holdsWholeObject reports whether q's endpoint takes and gives the object itself.
func (q *request) holdsWholeObject() bool {
	return q.subresource == "" || q.subresource == "status" || q.subresource == "finalize"
}

// returnsObject reports whether the server answers q with the stored object.
func (q *request) returnsObject() bool { return q.method != http.MethodDelete && q.holdsWholeObject() }

// actualBody returns the body as the server must see it, and names the object
// if the caller left that to the server.
func (c *Cluster) actualBody(q *request) []byte {
	if q.name == "" && q.generateName != "" {
		q.name, q.generated = c.generateName(q), true
		return setString(q.body, "metadata.name", q.name)
	}
	stored := c.get(q.target)
	if stored == nil || len(q.body) == 0 {
		return q.body
	}
	body := stored.stamps.revert(q.body)
	// Managed fields that are merely sent back would bring their virtual times in.
	const managedFields = "metadata.managedFields"
	if q.verb == verbUpdate && len(gjson.GetBytes(body, managedFields).Array()) > 0 &&
		sameManagers(gjson.GetBytes(body, managedFields), gjson.GetBytes(stored.document, managedFields)) {
		if without, err := sjson.DeleteBytes(body, managedFields); err == nil {
			return without
		}
	}
	return body
}

func sameManagers(a, b gjson.Result) bool {
	const canonical = `@pretty:{"sortKeys":true}`
	return a.Raw == b.Raw || a.Get(canonical).Raw == b.Get(canonical).Raw
}

// generateName draws the suffix that the server would draw at random.
func (c *Cluster) generateName(q *request) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	for {
		name := []byte(q.generateName[:min(len(q.generateName), names.MaxGeneratedNameLength)])
		draw := c.gateway.scheduler.Draw("name " + c.name + " " + q.object() + "/" + q.generateName)
		for range 5 {
			name, draw = append(name, alphabet[draw%uint64(len(alphabet))]), draw/uint64(len(alphabet))
		}
		if c.get(target{resource: q.resource, namespace: q.namespace, name: string(name)}) == nil {
			return string(name)
		}
	}
}

// virtualReply hides the server's own stamps in a reply about this object.
func (s stamps) virtualReply(answer reply, v view) reply {
	switch {
	case answer.err != nil:
	case !answer.succeeded() || gjson.GetBytes(answer.body, "kind").Str == "Status":
		if s.actualUID != "" {
			answer.body = bytes.ReplaceAll(answer.body, []byte(s.actualUID), []byte(s.uid))
		}
	default:
		if answer.body = s.orDeleted(answer.body).apply(answer.body); v.metadataOnly {
			answer.body = onlyMetadata(answer.body)
		}
	}
	return answer
}

// mirrorWrite brings the mirror up to date after a write. Most replies hold the
// stored object. Where one may not, the object is read back.
func (c *Cluster) mirrorWrite(q *request, answer reply) ([]trace.Change, error) {
	switch d := c.store.Definitions()[q.resource.GroupResource()]; {
	case q.verb == verbDeleteCollection: // a refusal can come halfway
		return c.readAllBack(c.find(q.resource, selector{namespace: q.namespace}))
	case q.resource == podResource && q.subresource == "eviction": // so can this one, which also writes to a budget
		budgets := c.find(budgetResource, selector{namespace: q.namespace})
		if pod := c.get(q.target); pod != nil {
			return c.readAllBack(append([]*object{pod}, budgets...))
		}
		return nil, nil
	case !answer.succeeded() || q.query.Has("dryRun"):
		return nil, nil
	case q.returnsObject() && !mayBeGone(answer.body) && (!d.Converts() || d.Stores(q.resource.Version)):
		return c.adopt(q.whole(), answer.body), nil
	default:
		return c.readBack(q.whole())
	}
}

// mayBeGone reports whether the write that returned document could have removed
// the object, by taking its last finalizer away.
func mayBeGone(document []byte) bool {
	metadata := gjson.GetBytes(document, "metadata")
	return metadata.Get("deletionTimestamp").Exists() && !metadata.Get("finalizers.0").Exists()
}

func (c *Cluster) readAllBack(objects []*object) (all []trace.Change, _ error) {
	for _, o := range objects {
		changes, err := c.readBack(o.target)
		if all = append(all, changes...); err != nil {
			return all, err
		}
	}
	return all, nil
}

func (c *Cluster) readBack(t target) ([]trace.Change, error) {
	if d := c.store.Definitions()[t.resource.GroupResource()]; d.Converts() {
		return c.readStored(d, t)
	}
	t = c.served(t)
	switch answer := c.server.get(c.store, t.urlPath()); {
	case answer.succeeded():
		return c.adopt(t, answer.body), nil
	case answer.status == http.StatusNotFound:
		return c.adopt(t, nil), nil
	default:
		return nil, errors.Join(fmt.Errorf("reading back %s: status %d: %s", t.object(), answer.status, answer.body), answer.err)
	}
}

// adopt puts the server's version of an object in the mirror; nil means that it is gone. A
// change is passed on to the watches and the controllers.
func (c *Cluster) adopt(t target, document []byte) []trace.Change {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.table(t.resource).get(t.namespace, t.name)
	actualVersion := gjson.GetBytes(document, "metadata.resourceVersion").Str
	if before == nil && document == nil || before != nil && before.stamps.actualVersion == actualVersion {
		return nil
	}
	c.revision++
	made := change{revision: c.revision, before: before}
	if document != nil {
		var s stamps
		if before != nil {
			s = before.stamps.orDeleted(document)
		} else {
			s = c.newStamps(t).orDeleted(document)
			delete(c.nextUIDs, c.uidIdentity(t))
			s.actualUID = gjson.GetBytes(document, "metadata.uid").Str
		}
		s.version, s.actualVersion = c.version(), actualVersion
		made.after = newObject(t.resource, s.apply(bytes.TrimSpace(document)), s)
	}
	c.record(made)
	c.publish(made)
	c.notice(made)
	return []trace.Change{{Namespace: t.namespace, Name: t.name, Before: made.before.json(), After: made.after.json()}}
}

// newStamps dates an object from now. Its uid depends on how often its name has
// been used, and not on what happened to other objects. The caller holds c.writing.
func (c *Cluster) newStamps(t target) stamps {
	identity := c.uidIdentity(t)
	if c.nextUIDs[identity] == "" {
		draw := c.gateway.scheduler.Draw(identity)
		c.nextUIDs[identity] = uuid.NewSHA1(uuid.Nil, binary.LittleEndian.AppendUint64(nil, draw)).String()
	}
	return stamps{uid: c.nextUIDs[identity], created: timestamp(time.Now())}
}

func (c *Cluster) uidIdentity(t target) string {
	return "uid " + c.name + " " + t.resource.Group + " " + t.object()
}
