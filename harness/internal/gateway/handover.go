package gateway

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// HandOver spares an informer of objects like blank the decoding of its watch
// events. The stock client reads each event's JSON five times over, in every
// process. With this the stream carries a stub, which is exchanged for a copy of
// the object that the gateway has decoded once.
//
// The informer also leaves the end of its watch to the server. A manager has dozens of
// watches, and opening each anew every few minutes would be a fifth of the cost of a quiet run.
func HandOver(source cache.ListerWatcher, blank runtime.Object) cache.ListerWatcher {
	inner := cache.ToListerWatcherWithContext(source)
	return &cache.ListWatch{
		ListWithContextFunc: inner.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			h := &handover{blank: blank}
			options.TimeoutSeconds = nil
			stubs, err := inner.WatchWithContext(context.WithValue(ctx, handoverKey{}, h), options)
			if err != nil {
				return nil, err
			}
			events := make(chan apiwatch.Event)
			whole := apiwatch.NewProxyWatcher(events)
			go h.forward(stubs, events, whole.StopChan())
			return whole, nil
		},
	}
}

type handoverKey struct{}

// A handover holds the objects whose stubs are on their way down one watch.
type handover struct {
	blank   runtime.Object
	objects sync.Map // by resource version
}

// render returns what the stream carries for an object.
func (w *watch) render(o *object) []byte {
	if w.handover != nil && w.view.version == o.resource.GroupVersion() {
		if decoded, err := o.decode(w.handover.blank); err == nil { // else the client is to meet the error
			w.handover.objects.Store(o.stamps.version, decoded)
			return slices.Concat(typeHeader(w.view.kindOf(w.gvk)), []byte(`"metadata":{"resourceVersion":"`+o.stamps.version+`"}}`))
		}
	}
	return o.render(w.view)
}

func (h *handover) forward(stubs apiwatch.Interface, events chan<- apiwatch.Event, stopped <-chan struct{}) {
	defer close(events)
	defer stubs.Stop()
	for {
		select {
		case <-stopped:
			return
		case event, open := <-stubs.ResultChan():
			if !open {
				return
			}
			select {
			case <-stopped:
				return
			case events <- h.exchange(event):
			}
		}
	}
}

func (h *handover) exchange(event apiwatch.Event) apiwatch.Event {
	if stub, err := meta.Accessor(event.Object); err == nil && stub.GetName() == "" && event.Type != apiwatch.Bookmark {
		if held, found := h.objects.LoadAndDelete(stub.GetResourceVersion()); found {
			whole := held.(runtime.Object)
			whole.GetObjectKind().SetGroupVersionKind(event.Object.GetObjectKind().GroupVersionKind())
			event.Object = whole
		}
	}
	return event
}
