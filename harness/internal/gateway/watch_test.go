package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/harness/trace"
)

func (r *rig) watch(ctx context.Context, options metav1.ListOptions) watch.Interface {
	stream, err := r.configMaps().Watch(ctx, options)
	r.must(err)
	return stream
}

// drain describes a watch's events and its end, each with its time to ten seconds.
func (r *rig) drain(stream watch.Interface) string {
	var events []string
	now := func() time.Duration { return r.scheduler.Elapsed().Truncate(10 * time.Second) }
	for event := range stream.ResultChan() {
		what := string(event.Type)
		if object, ok := event.Object.(*corev1.ConfigMap); ok {
			what += " " + object.Name + "@" + object.ResourceVersion + object.Annotations[metav1.InitialEventsAnnotationKey]
		}
		events = append(events, fmt.Sprint(now(), " ", what))
	}
	return strings.Join(append(events, fmt.Sprint(now(), " end")), ", ")
}

func TestWatchesEndOnTime(t *testing.T) {
	seconds := ptr.To[int64]
	for want, options := range map[string]metav1.ListOptions{
		"0s ADDED a@6, 1m30s end": {TimeoutSeconds: seconds(90)},
		"0s ADDED a@6, 6m40s end": {TimeoutSeconds: seconds(400)},
		"0s ADDED a@6, 1m0s BOOKMARK @6, 2m0s BOOKMARK @6, 2m30s BOOKMARK @6, 2m30s end": {
			TimeoutSeconds: seconds(150), AllowWatchBookmarks: true,
		},
		"0s ADDED a@6, 0s BOOKMARK @6true, 5m0s BOOKMARK @6, 5m0s end": { // as an informer asks
			TimeoutSeconds: seconds(400), AllowWatchBookmarks: true, SendInitialEvents: new(true), ResourceVersionMatch: "NotOlderThan",
		},
	} {
		run(t, func(ctx context.Context, r *rig) {
			r.must(r.add(ctx, "a"))
			expect(r, "the watch", r.drain(r.watch(ctx, options)), want)
		})
	}
}

func TestTheServerEndsAWatchWithoutATimeout(t *testing.T) {
	run(t, func(ctx context.Context, r *rig) {
		r.drain(r.watch(ctx, metav1.ListOptions{}))
		expect(r, "half hours passed", r.scheduler.Elapsed()/(30*time.Minute), 1)
	})
}

func TestLateEventsComeBeforeTheEnd(t *testing.T) {
	run(t, func(ctx context.Context, r *rig) {
		stream := r.watch(ctx, metav1.ListOptions{TimeoutSeconds: new(int64(10)), AllowWatchBookmarks: true})
		r.lag = 30 * time.Second
		r.must(r.add(ctx, "early"))
		r.wait(20 * time.Second)
		r.must(r.add(ctx, "late"))
		expect(r, "the watch", r.drain(stream), "30s ADDED early@6, 30s BOOKMARK @6, 30s end")
	})
}

func TestABrokenWatchEndsWithAnError(t *testing.T) {
	run(t, func(ctx context.Context, r *rig) {
		stream := r.watch(ctx, metav1.ListOptions{})
		expect(r, "broken", r.cluster.BreakWatches(func(_, resource string) bool { return resource == "configmaps" }), 1)
		expect(r, "the watch", r.drain(stream), "0s ERROR, 0s end")
	})
}

// Informers that start together draw their time-outs in a racy order.
func TestInformersReplayAcrossTimeouts(t *testing.T) {
	const informers, rounds = 6, 6
	drawn := map[string]bool{}
	inform := func(ctx context.Context, r *rig) {
		timeouts := make(chan string, informers*(rounds+1))
		r.observe(func(request *http.Request) {
			if query := request.URL.Query(); query.Has("watch") {
				timeouts <- query.Get("timeoutSeconds")
			}
		})
		var stores []cache.Store
		for i := range informers {
			distinct := func(options *metav1.ListOptions) { options.LabelSelector = fmt.Sprint("!label", i) }
			source := cache.NewFilteredListWatchFromClient(r.client.CoreV1().RESTClient(), "configmaps", "", distinct)
			informer := cache.NewSharedInformer(source, &corev1.ConfigMap{}, 0)
			stores = append(stores, informer.GetStore())
			go informer.RunWithContext(ctx)
		}
		for i := range rounds {
			r.wait(5 * time.Minute)
			r.must(r.add(ctx, fmt.Sprint("c", i)))
		}
		r.wait(time.Minute)
		for _, store := range stores {
			expect(r, "cached objects", len(store.List()), rounds)
		}
		for range len(timeouts) {
			drawn[<-timeouts] = true
		}
	}
	first := run(t, inform)
	ended, synced := count(first, trace.KindWatch, "TIMEOUT"), count(first, trace.KindWatch, "SYNC")
	if ended != informers*rounds || len(drawn) < 2 || synced != informers {
		t.Errorf("%d time-outs, of %d lengths, and %d full lists; want %d, several and %d",
			ended, len(drawn), synced, informers*rounds, informers)
	}
	for range 10 {
		if divergence := trace.Diverge(first, run(t, inform)); divergence != nil {
			t.Fatal(divergence)
		}
	}
}
