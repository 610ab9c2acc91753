// Package trace defines the record of a run: a list of typed events.
//
// The trace is the only record there is. Digests, invariants, narration,
// metrics and the timeline are all derived from it. Events, and everything they
// point to, are shared between readers and must not be changed.
package trace

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/fakearm"
)

// Kind says what happened, and so how to read an [Event]'s other fields.
type Kind string

// The kinds of event.
const (
	// KindKube is a Kubernetes request taking effect. Verb is get, list, watch,
	// create, update, patch, apply, delete or deletecollection; Outcome is the
	// HTTP status. If RBAC refused it, Detail names each missing rule on a line.
	KindKube Kind = "kube"
	// KindARM is an Azure request taking effect. Verb is the HTTP method; Object
	// is the URL's path; Outcome is the HTTP status, or "error" if no reply came.
	KindARM Kind = "arm"
	// KindReply is the answer to a Kubernetes or Azure request reaching its
	// caller. It repeats the request's fields. A caller that crashed or gave up
	// meanwhile gets none, and so was never told the outcome.
	KindReply Kind = "reply"
	// KindWatch is a watch event reaching the cache of Actor. Verb is ADDED,
	// MODIFIED or DELETED; SYNC is the first batch, and BOOKMARK a bookmark.
	// TIMEOUT is the usual end of a watch, and CLOSED the end of a broken one.
	KindWatch Kind = "watch"
	// KindEnqueue is a key entering a work queue. Verb is the controller; Outcome
	// is now, backoff or "after DURATION".
	KindEnqueue Kind = "enqueue"
	// KindReconcile is the start of a reconcile. Verb is the controller.
	KindReconcile Kind = "reconcile"
	// KindReconciled is the end of a reconcile. Outcome is ok, requeue, error or
	// panic; Detail holds the delay, the error or the stack.
	KindReconciled Kind = "reconciled"
	// KindWebhook is the verdict of one of Actor's webhooks. Verb is its path;
	// Outcome is allowed, patched, denied, converted, or error if it gave none.
	KindWebhook Kind = "webhook"
	// KindAzure is a change inside the fake Azure. Real Azure reports none.
	KindAzure Kind = "azure"
	// KindProcess is a change in the life of Actor. Verb is start, crash, or exit
	// when it ended by itself. A program also has ready and unready, as its probe
	// finds it, and terminate when it is sent SIGTERM.
	KindProcess Kind = "process"
	// KindRefused is Actor trying to reach a host that is no part of the run. Object
	// is the host. Verb is the HTTP method, or dial for anything but HTTP.
	KindRefused Kind = "refused"
	// KindFault is an injected fault firing. Verb is the fault's kind; Detail is
	// its text.
	KindFault Kind = "fault"
	// KindNote is a remark by the test or script.
	KindNote Kind = "note"
	// KindLog is a line logged by a controller. Verb is info or error.
	KindLog Kind = "log"
	// KindSecret names, in Secret, a value that no report may show.
	KindSecret Kind = "secret"
)

// Outcomes of a reconcile, and verbs of a process event.
const (
	OutcomeOK      = "ok"
	OutcomeRequeue = "requeue"
	OutcomeError   = "error"
	OutcomePanic   = "panic"

	VerbStart = "start"
	VerbCrash = "crash"
	VerbExit  = "exit"

	VerbReady     = "ready"
	VerbUnready   = "unready"
	VerbTerminate = "terminate"
)

// VerbTolerate marks the note of a known failure that the run went past.
const VerbTolerate = "tolerate"

// An Event is one thing that happened.
type Event struct {
	// Step numbers the events of a run from 1. Notes, logs and secrets are not
	// steps: they carry the number of the step before them and stay out of the digest.
	Step int
	// At is the time since the run began.
	At time.Duration
	// Kind says what happened.
	Kind Kind
	// Actor is the name of the process concerned.
	Actor string
	// Cluster is the name of the Kubernetes cluster concerned, if any.
	Cluster string
	// Verb says what was done. Each [Kind] lists its verbs.
	Verb string
	// Object is "resource/namespace/name/subresource" with empty parts left out
	// for Kubernetes, a path for Azure, and "namespace/name" for a queue's key.
	Object string
	// Outcome says how it ended. Each [Kind] lists its outcomes.
	Outcome string
	// Detail is free text. It is not part of the digest.
	Detail string

	// Reconcile is the reconcile that this event starts, ends or was caused by.
	// Events of one reconcile share one pointer.
	Reconcile *Reconcile
	// Kube is set for KindKube and KindWatch, and for replies from Kubernetes.
	Kube *Kube
	// ARM is set for KindARM, and for replies from Azure. A request and its reply
	// share one pointer.
	ARM *ARM
	// Azure is set for KindAzure, and for faults that fire inside Azure.
	Azure *fakearm.Event
	// Secret is set for KindSecret. It is a pointer so that printing an event does not show it.
	Secret *string `json:"-"`
}

// Reconcile identifies one call of a reconciler.
type Reconcile struct {
	// Controller is the name of the controller.
	Controller string
	// Namespace and Name are those of the object that is reconciled.
	Namespace, Name string
	// Began is the time since the run began.
	Began time.Duration
}

// Kube describes a Kubernetes request or watch event.
type Kube struct {
	// GVK is empty if the request named a resource that is not served.
	GVK schema.GroupVersionKind
	// Resource is the plural, such as "machines".
	Resource string
	// Namespace, Name and Subresource are empty where the request names none.
	Namespace, Name, Subresource string
	// Status is the HTTP status of a request.
	Status int
	// Body is the JSON body of a write.
	Body []byte
	// Changes lists what a write did, and is empty if it did nothing. A watch
	// event holds the change that it reports.
	Changes []Change
}

// Change is one object before and after a write, as JSON.
type Change struct {
	// Namespace and Name are those of the object.
	Namespace, Name string
	// Before is nil if the object was created, and After if it was removed.
	Before, After []byte
}

// ARM describes a request to Azure and its answer.
type ARM struct {
	// Method and URL are those of the request.
	Method, URL string
	// Sent is when the caller sent the request, a little before it took effect.
	Sent time.Duration
	// Header is the request's header, less Authorization.
	Header http.Header
	// Body is the request's body. It is nil for a login, which holds a secret.
	Body []byte
	// Status is zero if no reply came. The request may have taken effect even so.
	Status int
	// ReplyHeader is the reply's header.
	ReplyHeader http.Header
	// ReplyBody is the reply's body. It is nil for a login, which holds a token.
	ReplyBody []byte
}

// Target says what a request to Azure, or its reply, points at. It means
// nothing for any other event.
func (e Event) Target() fakearm.Target { return fakearm.Describe(e.Verb, &url.URL{Path: e.Object}) }

// IsStep reports whether e counts as a step and is covered by the digest.
func (e Event) IsStep() bool { return e.Kind != KindNote && e.Kind != KindLog && e.Kind != KindSecret }

// IsWriteRequest reports whether e is an attempt to change Kubernetes or Azure,
// whatever came of it. The bookkeeping that never stops, leases, events, logins
// and access reviews, does not count.
func (e Event) IsWriteRequest() bool {
	switch e.Kind {
	case KindKube:
		isReview := e.Kube.GVK.Group == "authentication.k8s.io" || e.Kube.GVK.Group == "authorization.k8s.io"
		return e.Verb != "get" && e.Verb != "list" && e.Verb != "watch" && !isReview &&
			e.Kube.Resource != "leases" && e.Kube.Resource != "events"
	case KindARM:
		return e.Verb != http.MethodGet && e.Verb != http.MethodHead &&
			strings.HasPrefix(strings.ToLower(e.Object), "/subscriptions/")
	default:
		return false
	}
}

// IsWrite reports whether e is a write request to Kubernetes that changed
// something, or any write request to Azure.
func (e Event) IsWrite() bool {
	return e.IsWriteRequest() && (e.Kind == KindARM || len(e.Kube.Changes) > 0)
}

// String returns one line: the time, then the fields that the digest covers.
func (e Event) String() string {
	line := fmt.Appendf(nil, "%.9fs", e.At.Seconds())
	for _, field := range e.identity() {
		if field != "" {
			line = append(append(line, ' '), field...)
		}
	}
	if !e.IsStep() && e.Detail != "" {
		line = append(append(line, ' '), e.Detail...)
	}
	return string(line)
}

func (e Event) identity() [6]string {
	return [...]string{string(e.Kind), e.Actor, e.Cluster, e.Verb, e.Object, e.Outcome}
}
