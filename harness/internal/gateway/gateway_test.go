package gateway_test

import (
	"context"
	"errors"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata"

	"github.com/azsim/azsim/harness/internal/gateway"
	"github.com/azsim/azsim/harness/trace"
)

func TestVerdicts(t *testing.T) {
	for name, test := range map[string]struct {
		verdict         func(*rig) gateway.Verdict
		stored, replies int
	}{
		"refused":            {func(*rig) gateway.Verdict { return gateway.Verdict{Refuse: http.StatusForbidden} }, 0, 1},
		"reply lost":         {func(*rig) gateway.Verdict { return gateway.Verdict{LoseReply: true} }, 1, 1},
		"crash once served":  {func(r *rig) gateway.Verdict { return gateway.Verdict{Served: r.crash} }, 1, 0},
		"held and abandoned": {func(*rig) gateway.Verdict { return gateway.Verdict{Hold: make(chan struct{})} }, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(ctx context.Context, r *rig) {
				ctx, cancel := context.WithTimeout(ctx, time.Minute)
				defer cancel()
				r.verdict = test.verdict(r)
				expect(r, "the write failed", r.add(ctx, "a") != nil, true)
				expect(r, "objects", r.stored("ConfigMap"), test.stored)
				expect(r, "replies", count(r.scheduler.Events(), trace.KindReply, "create"), test.replies)
			})
		})
	}
}

func TestAHeldRequestTakesEffectOnRelease(t *testing.T) {
	run(t, func(ctx context.Context, r *rig) {
		release := make(chan struct{})
		r.verdict.Hold = release
		time.AfterFunc(time.Minute, func() {
			expect(r, "objects while it is held", r.stored("ConfigMap"), 0)
			close(release)
		})
		r.must(r.add(ctx, "a"))
		expect(r, "minutes taken", r.scheduler.Elapsed().Round(time.Second), time.Minute)
	})
}

func TestAShutClusterRefusesConnections(t *testing.T) {
	run(t, func(ctx context.Context, r *rig) {
		r.cluster.Shut()
		expect(r, "refused", errors.Is(r.add(ctx, "a"), syscall.ECONNREFUSED), true)
	})
}

func TestProtobufIsTakenAndTracedAsJSON(t *testing.T) {
	events := run(t, func(ctx context.Context, r *rig) {
		r.observe(func(request *http.Request) {
			expect(r, "the type of "+request.Method+" "+request.URL.Path, request.Header.Get("Content-Type"), runtime.ContentTypeProtobuf)
		})
		named, leases := metav1.ObjectMeta{Name: "a"}, r.client.CoordinationV1().Leases("default")
		lease, err := leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: named}, metav1.CreateOptions{})
		r.must(err)
		lease.Spec.HolderIdentity = new("me")
		updated, err := leases.Update(ctx, lease, metav1.UpdateOptions{})
		r.must(err)
		expect(r, "the holder", *updated.Spec.HolderIdentity, "me")
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		expect(r, "a stale update conflicts", apierrors.IsConflict(err), true)
		r.must(leases.Delete(ctx, "a", *metav1.NewPreconditionDeleteOptions(string(lease.UID))))
		r.ok(r.client.CoreV1().Events("default").Create(ctx, &corev1.Event{ObjectMeta: named}, metav1.CreateOptions{}))
		r.ok(r.client.EventsV1().Events("default").Create(ctx, &eventsv1.Event{ObjectMeta: named}, metav1.CreateOptions{}))
	})
	for _, e := range events {
		if !gjson.ValidBytes(e.Kube.Body) || !gjson.GetBytes(e.Kube.Body, "kind").Exists() {
			t.Errorf("%v has the body %q; want JSON", e, e.Kube.Body)
		}
	}
}

func TestOnlyAnEchoComesBackAsProtobuf(t *testing.T) {
	run(t, func(ctx context.Context, r *rig) {
		leases := r.client.CoordinationV1().Leases("default")
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
		lease.Spec.RenewTime = new(metav1.NowMicro())
		lease, err := leases.Create(ctx, lease, metav1.CreateOptions{})
		r.must(err)
		update := func(accept string) (contentType string) {
			lease.Spec.RenewTime = new(metav1.NewMicroTime(lease.Spec.RenewTime.Add(time.Second)))
			r.must(r.client.CoordinationV1().RESTClient().Put().UseProtobufAsDefault().SetHeader("Accept", accept).
				Namespace("default").Resource("leases").Name("a").Body(lease).Do(ctx).ContentType(&contentType).Into(lease))
			stored, err := leases.Get(ctx, "a", metav1.GetOptions{})
			r.must(err)
			expect(r, "the reply", lease.String(), stored.String())
			return contentType
		}
		expect(r, "a renewal", update(runtime.ContentTypeProtobuf), runtime.ContentTypeProtobuf)
		expect(r, "a renewal by a client that wants JSON", update(runtime.ContentTypeJSON), runtime.ContentTypeJSON)
		lease.Spec.HolderIdentity = new("me")
		expect(r, "an update that adds a managed field", update(runtime.ContentTypeProtobuf), runtime.ContentTypeJSON)
	})
}

func TestMetadataClientsAreServed(t *testing.T) {
	run(t, func(ctx context.Context, r *rig) {
		r.must(errors.Join(r.add(ctx, "a"), r.add(ctx, "b")))
		client := metadata.NewForConfigOrDie(r.config).Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace("default")
		page, err := client.List(ctx, metav1.ListOptions{Limit: 1})
		r.must(err)
		expect(r, "the page", len(page.Items), 1)
		expect(r, "there is more", page.Continue != "", true)
		stream, err := client.Watch(ctx, metav1.ListOptions{ResourceVersion: page.ResourceVersion})
		r.must(err)
		r.must(client.Delete(ctx, "b", metav1.DeleteOptions{}))
		expect(r, "the event's object", (<-stream.ResultChan()).Object.(*metav1.PartialObjectMetadata).Name, "b")
	})
}

func TestDiscoveryAndProbesAreServedOutsideTheTrace(t *testing.T) {
	events := run(t, func(ctx context.Context, r *rig) {
		discovery := r.client.Discovery() // it asks for the aggregated form first
		lists, err := discovery.ServerPreferredResources()
		r.must(err)
		served := map[string]bool{}
		for _, list := range lists {
			for _, resource := range list.APIResources {
				served[list.GroupVersion+" "+resource.Kind] = true
			}
		}
		expect(r, "Pods and Leases are listed", served["v1 Pod"] && served["coordination.k8s.io/v1 Lease"], true)
		version, err := discovery.ServerVersion()
		r.must(err)
		expect(r, "the major version", version.Major, "1")
		for _, probe := range []string{"/healthz", "/livez", "/readyz"} {
			answer, err := discovery.RESTClient().Get().AbsPath(probe).DoRaw(ctx)
			r.must(err)
			expect(r, probe, string(answer), "ok")
		}
	})
	if len(events) > 0 {
		t.Errorf("the trace holds %v", events)
	}
}

func TestAContinueTokenExpires(t *testing.T) {
	run(t, func(ctx context.Context, r *rig) {
		r.must(errors.Join(r.add(ctx, "a"), r.add(ctx, "b")))
		first, err := r.configMaps().List(ctx, metav1.ListOptions{Limit: 1})
		r.must(err)
		r.must(r.add(ctx, "c"))
		r.wait(4 * time.Minute)
		rest, err := r.configMaps().List(ctx, metav1.ListOptions{Continue: first.Continue})
		r.must(err)
		expect(r, "the rest of the old list", len(rest.Items), 1)

		r.wait(2 * time.Minute)
		_, err = r.configMaps().List(ctx, metav1.ListOptions{ResourceVersion: first.ResourceVersion, ResourceVersionMatch: "Exact"})
		expect(r, "the version has expired", apierrors.IsResourceExpired(err), true)
		_, err = r.configMaps().List(ctx, metav1.ListOptions{Continue: first.Continue})
		expect(r, "the token has expired", apierrors.IsResourceExpired(err), true)
		if expired, found := errors.AsType[*apierrors.StatusError](err); found {
			rest, err = r.configMaps().List(ctx, metav1.ListOptions{Continue: expired.ErrStatus.Continue})
			r.must(err)
			expect(r, "the rest of today's list", len(rest.Items), 2)
		}
	})
}
