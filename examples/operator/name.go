//go:build !racy

package operator

// newName depends only on the Address, so that a reconcile that starts over finds
// what an earlier one made.
func newName(address *Address) string { return address.Name + "-" + string(address.UID) }
