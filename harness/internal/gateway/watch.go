package gateway

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

// watchLag is how far a cache is behind: a little, and now and then a lot.
var watchLag = scheduler.Delay{Usual: 20 * time.Millisecond, Rare: time.Second}

// A watch is the body of a reply that lasts until it times out. Its events come from the
// mirror, each through a gate of its own.
type watch struct {
	cluster   *Cluster
	caller    Caller
	target    target
	gvk       schema.GroupVersionKind
	selector  selector
	view      view
	bookmarks bool      // whether the caller allows them
	handover  *handover // nil if the caller decodes for itself
	lane      scheduler.Lane
	life      context.Context
	stop      context.CancelFunc

	mu      sync.Mutex
	unread  []byte
	ended   bool
	arrival chan struct{}
}

func (c *Cluster) openWatch(x *exchange, q *request, gvk schema.GroupVersionKind) reply {
	options, err := q.listOptions()
	if err != nil {
		return refusal(err)
	}
	w := &watch{
		cluster: c, caller: x.caller, target: q.target, gvk: gvk, selector: options.selector, view: q.view(),
		bookmarks: options.AllowWatchBookmarks, arrival: make(chan struct{}, 1),
	}
	w.handover, _ = x.request.Context().Value(handoverKey{}).(*handover)
	w.life, w.stop = context.WithCancel(x.caller.Life)
	context.AfterFunc(x.request.Context(), w.stop)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchesOpened++
	w.lane.Name = fmt.Sprintf("%s %s %09d", c.name, c.host, c.watchesOpened)
	c.watches = append(slices.DeleteFunc(c.watches, func(w *watch) bool { return w.life.Err() != nil }), w)

	table := c.table(q.resource)
	if ptr.Deref(options.SendInitialEvents, options.revision == 0) {
		w.sync(table.list(w.selector), options.SendInitialEvents != nil && w.bookmarks)
	} else if options.revision > 0 {
		for _, past := range table.since(options.revision) {
			w.report(past)
		}
	}
	w.startTimers(options)
	return reply{status: http.StatusOK, header: jsonHeader, stream: w}
}

// sync sends what exists now, in one step.
func (w *watch) sync(objects []*object, bookmark bool) {
	var batch []byte
	for _, o := range objects {
		batch = appendEvent(batch, apiwatch.Added, o.render(w.view))
	}
	if bookmark {
		batch = w.appendBookmark(batch, map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	}
	w.send(w.event("SYNC", w.target), latency, batch, false)
}

// publish offers a change to every watch. The caller holds c.mu.
func (c *Cluster) publish(made change) {
	resource := made.latest().resource.GroupResource()
	for _, w := range c.watches {
		if w.target.resource.GroupResource() == resource && w.life.Err() == nil {
			w.report(made)
		}
	}
}

func (w *watch) report(made change) {
	var kind apiwatch.EventType
	var document []byte
	switch was, is := w.selector.matches(made.before), w.selector.matches(made.after); {
	case was && is:
		kind, document = apiwatch.Modified, w.render(made.after)
	case is:
		kind, document = apiwatch.Added, w.render(made.after)
	case was:
		kind, document = apiwatch.Deleted, setString(made.before.render(w.view), "metadata.resourceVersion", strconv.Itoa(made.revision))
	default:
		return
	}
	o := made.latest()
	event := w.event(string(kind), o.target)
	event.Kube.Changes = []trace.Change{{
		Namespace: o.namespace, Name: o.name, Before: made.before.json(), After: made.after.json(),
	}}
	lag := watchLag
	lag.Fixed = w.cluster.gateway.faults.Lag(event)
	w.send(event, lag, appendEvent(nil, kind, document), false)
}

// BreakWatches ends the chosen watches as if they had fallen too far behind, so
// that their callers must list again, and returns how many there were.
func (c *Cluster) BreakWatches(choose func(caller, resource string) bool) (broken int) {
	expired := appendEvent(nil, apiwatch.Error, encodeStatus(apierrors.NewResourceExpired("too old resource version").ErrStatus))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watches = slices.DeleteFunc(c.watches, func(w *watch) bool {
		if w.life.Err() != nil || !choose(w.caller.Name, w.target.resource.Resource) {
			return false
		}
		broken++
		w.send(w.event("CLOSED", w.target), latency, expired, true)
		return true
	})
	return broken
}

func (w *watch) event(verb string, t target) trace.Event {
	return trace.Event{
		Kind: trace.KindWatch, Actor: w.caller.Name, Cluster: w.cluster.name, Verb: verb, Object: t.object(),
		Kube: &trace.Kube{GVK: w.gvk, Resource: t.resource.Resource, Namespace: t.namespace, Name: t.name},
	}
}

func (w *watch) send(event trace.Event, delay scheduler.Delay, data []byte, last bool) {
	s := w.cluster.gateway.scheduler
	identity := "watch " + event.Actor + " " + event.Cluster + " " + event.Verb + " " + event.Object
	s.Post(&scheduler.Gate{ID: identity, Life: w.life, Delay: delay, Lane: &w.lane, Open: func() {
		s.Record(event)
		w.caller.reseed(s, identity)
		w.mu.Lock()
		w.unread, w.ended = append(w.unread, data...), last
		w.mu.Unlock()
		select {
		case w.arrival <- struct{}{}:
		default:
		}
	}})
}

func appendEvent(stream []byte, kind apiwatch.EventType, document []byte) []byte {
	stream = append(slices.Grow(stream, len(document)+32), `{"type":"`+kind+`","object":`...)
	return append(append(stream, document...), "}\n"...)
}

// Read blocks on bubble channels only, so an idle informer lets time pass.
func (w *watch) Read(p []byte) (int, error) {
	for {
		w.mu.Lock()
		n := copy(p, w.unread)
		w.unread = w.unread[n:]
		ended := w.ended
		w.mu.Unlock()
		switch {
		case n > 0 || len(p) == 0:
			return n, nil
		case ended:
			return 0, io.EOF
		}
		select {
		case <-w.arrival:
		case <-w.life.Done():
			return 0, io.EOF
		}
	}
}

// Close drops the events that are still on their way.
func (w *watch) Close() error {
	w.stop()
	return nil
}
