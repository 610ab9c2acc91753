// Package differential holds a test that puts the same steps through the
// simulated cluster and through a real kube-apiserver with a real
// kube-controller-manager, and requires the same outcomes.
//
// `make test-cluster` runs it. Without the flag -real, the steps go through the
// simulator's two API servers only, which must agree and give one digest.
package differential
