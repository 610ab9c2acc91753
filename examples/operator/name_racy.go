//go:build racy

package operator

import "k8s.io/apimachinery/pkg/util/rand"

// newName is unique, but it is recorded only after Azure has made the resource.
// A reconcile that ends in between leaves a resource that nobody knows of.
func newName(address *Address) string { return address.Name + "-" + rand.String(5) }
