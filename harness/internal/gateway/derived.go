package gateway

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A derived is a value that is made from all the objects of some resources, and
// kept until one of them changes. It is guarded by the cluster's mu.
type derived[T any] struct {
	made   bool
	source []*object
	value  T
}

// get returns what build makes of the objects. Build must not lock the cluster.
func (d *derived[T]) get(c *Cluster, build func([]*object) T, resources ...schema.GroupVersionResource) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	var source []*object
	for _, resource := range resources {
		source = append(source, c.table(resource).objects...)
	}
	if !d.made || !slices.Equal(source, d.source) {
		*d = derived[T]{made: true, source: source, value: build(source)}
	}
	return d.value
}
