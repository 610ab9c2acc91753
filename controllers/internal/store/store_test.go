package store

import (
	"context"
	"errors"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
)

type machine = *infrav1.AzureMachine

// world is an API server with one object, behind a cache that never sees a change.
type world struct {
	*testing.T
	server    client.WithWatch
	store     *Store[machine]
	patches   []string
	loseReply bool
}

var key = client.ObjectKey{Namespace: "default", Name: "m"}

func newWorld(t *testing.T) *world {
	scheme := runtime.NewScheme()
	first := &infrav1.AzureMachine{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	w := &world{T: t}
	w.must(infrav1.AddToScheme(scheme))
	w.server = fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(first).WithObjects(first).Build()
	w.must(w.server.Get(t.Context(), key, first))
	cached := interceptor.NewClient(w.server, interceptor.Funcs{
		Get: func(_ context.Context, _ client.WithWatch, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
			first.DeepCopyInto(into.(machine))
			return nil
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption) error {
			w.patches = append(w.patches, "object")
			return c.Patch(ctx, o, p)
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string,
			o client.Object, p client.Patch, _ ...client.SubResourcePatchOption) error {
			w.patches = append(w.patches, name)
			if err := c.Status().Patch(ctx, o, p); err != nil || !w.loseReply {
				return err
			}
			return errors.New("connection reset")
		},
	})
	w.store = &Store[machine]{Client: cached, Live: w.server, New: func() machine { return &infrav1.AzureMachine{} }}
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) load() *Draft[machine] {
	draft, err := w.store.Load(w.Context(), key)
	w.must(err)
	return draft
}

// edit changes the object as someone else, and returns it.
func (w *world) edit(change func(machine)) machine {
	object := &infrav1.AzureMachine{}
	w.must(w.server.Get(w.Context(), key, object))
	change(object)
	w.must(w.server.Update(w.Context(), object))
	return object
}

func TestSaveSendsOnlyWhatChanged(t *testing.T) {
	w := newWorld(t)
	draft := w.load()
	w.must(draft.Save(t.Context()))
	draft.Object.Spec.ProviderID, draft.Object.Status.Ready = "id", true
	w.must(draft.Save(t.Context()))
	w.must(draft.Save(t.Context()))
	if want := []string{"object", "status"}; !slices.Equal(w.patches, want) {
		t.Errorf("patched %v; want %v", w.patches, want)
	}
}

func TestLoadSeesTheLastSave(t *testing.T) {
	for _, lost := range []bool{false, true} {
		w := newWorld(t)
		w.loseReply = lost
		draft := w.load()
		draft.Object.Status.Ready = true
		if err := draft.Save(t.Context()); (err != nil) != lost {
			t.Fatalf("reply lost: %t; Save = %v", lost, err)
		}
		if !w.load().Object.Status.Ready {
			t.Errorf("reply lost: %t; Load returned the object from before the save", lost)
		}
	}
}

func TestSaveToleratesOthersLabels(t *testing.T) {
	w := newWorld(t)
	draft := w.load()
	w.edit(func(m machine) { m.Labels = map[string]string{"theirs": "x"} })
	draft.Object.Finalizers = []string{"example.com/mine"}
	w.must(draft.Save(t.Context()))
	if got := w.load().Object; len(got.Labels) != 1 || len(got.Finalizers) != 1 {
		t.Errorf("labels %v, finalizers %v; want one of each", got.Labels, got.Finalizers)
	}
}

func TestSaveKeepsOthersFinalizersAndItsOwnStatus(t *testing.T) {
	w := newWorld(t)
	draft := w.load()
	theirs := w.edit(func(m machine) { m.Finalizers = []string{"example.com/theirs"} }).Finalizers
	draft.Object.Finalizers, draft.Object.Status.Ready = []string{"example.com/mine"}, true
	if err := draft.Save(t.Context()); !apierrors.IsConflict(err) {
		t.Errorf("Save = %v; want a conflict", err)
	}
	if got := w.load().Object; !slices.Equal(got.Finalizers, theirs) || !got.Status.Ready {
		t.Errorf("finalizers %v, ready %t; want %v, true", got.Finalizers, got.Status.Ready, theirs)
	}
}
