package compute

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/internal/loop"
)

// nameAnnotation holds the name in Azure of a Windows machine or scale set whose own is too long.
const nameAnnotation = "sigs.k8s.io/cluster-api-provider-azure-name"

// hashLength is how much of a shortened name makes way for a hash, if two would be alike.
const hashLength = 5

// A Shortener returns upstream's name in Azure for an object. Two objects may get the same.
type Shortener[T client.Object] func(T) string

// Name returns the object's name in Azure.
func (shorten Shortener[T]) Name(object T) string {
	short := shorten(object)
	if short == object.GetName() {
		return short
	}
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(object.GetName())))
	return cmp.Or(object.GetAnnotations()[nameAnnotation], short[:len(short)-hashLength]+hash[:hashLength])
}

// Choose settles a shortened name, before anything is made under it. The object gets upstream's
// unless another in the list would too. Of two objects, at least the later sees the other.
func (shorten Shortener[T]) Choose(ctx context.Context, pass *loop.Pass, object T, others client.ObjectList) error {
	name := shorten(object)
	if name == object.GetName() || object.GetAnnotations()[nameAnnotation] != "" {
		return nil
	}
	if err := pass.Live.List(ctx, others, client.InNamespace(object.GetNamespace())); err != nil {
		return err
	}
	err := meta.EachListItem(others, func(item runtime.Object) error {
		other := item.(T)
		mayShareGroup := cmp.Or(loop.ClusterName(other), pass.Cluster.Name) == pass.Cluster.Name
		if other.GetName() != object.GetName() && mayShareGroup && shorten(other) == shorten(object) {
			name = shorten.Name(object)
		}
		return nil
	})
	if err != nil {
		return err
	}
	loop.Annotate(object, nameAnnotation, name)
	return pass.Save(ctx)
}
