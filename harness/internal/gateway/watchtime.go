package gateway

// This file holds what time does to a watch: bookmarks, and its end.

import (
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/harness/internal/scheduler"
)

const (
	bookmarkInterval = time.Minute
	// serverTimeout is kube-apiserver's --min-request-timeout. A watch that names
	// no time-out lasts between one and two times as long.
	serverTimeout = 30 * time.Minute
	// informerTimeout is the least that client-go's informers ask for. They draw
	// between one and two times as much.
	informerTimeout = 5 * time.Minute
)

// startTimers arranges for a new watch's bookmarks and for its end.
func (w *watch) startTimers(options listOptions) {
	seconds := min(ptr.Deref(options.TimeoutSeconds, 0), math.MaxInt32)
	timeout := scheduler.Delay{Fixed: time.Duration(seconds) * time.Second}
	// Informers that start together draw their time-outs in a racy order, so the
	// draw must have no effect. Each gets the least that it could have drawn.
	informer := w.bookmarks && timeout.Fixed >= informerTimeout && timeout.Fixed < 2*informerTimeout
	switch {
	case informer:
		timeout.Fixed = informerTimeout
	case seconds == 0:
		timeout = scheduler.Delay{Fixed: serverTimeout, Usual: serverTimeout}
	}
	w.after("end", timeout, w.timeOut)
	// An informer has a use only for its last bookmark, and informers are many.
	if w.bookmarks && !informer && w.handover == nil {
		w.keepBookmarking()
	}
}

// after calls f, with cluster.mu held, unless the watch has ended by then.
func (w *watch) after(what string, delay scheduler.Delay, f func()) {
	c := w.cluster
	id := "watch " + what + " " + w.caller.Name + " " + c.name + " " + w.target.object()
	c.gateway.scheduler.Post(&scheduler.Gate{ID: id, Life: w.life, Delay: delay, Open: func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if slices.Contains(c.watches, w) {
			f()
		}
	}})
}

func (w *watch) keepBookmarking() {
	w.after("bookmark", scheduler.Delay{Fixed: bookmarkInterval}, func() {
		w.send(w.event("BOOKMARK", w.target), latency, w.appendBookmark(nil, nil), false)
		w.keepBookmarking()
	})
}

// timeOut ends the stream cleanly, behind the events that are still on their way.
func (w *watch) timeOut() {
	var last []byte
	if w.bookmarks {
		last = w.appendBookmark(nil, nil)
	}
	w.cluster.watches = slices.DeleteFunc(w.cluster.watches, func(other *watch) bool { return other == w })
	w.send(w.event("TIMEOUT", w.target), latency, last, true)
}

// appendBookmark adds an event which says that the stream has reached the present.
func (w *watch) appendBookmark(stream []byte, annotations map[string]string) []byte {
	metadata := encode(metav1.ObjectMeta{ResourceVersion: w.cluster.version(), Annotations: annotations})
	document := slices.Concat(typeHeader(w.view.kindOf(w.gvk)), []byte(`"metadata":`), metadata, []byte("}"))
	return appendEvent(stream, apiwatch.Bookmark, document)
}
