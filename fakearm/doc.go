// Package fakearm is a fake Azure Resource Manager: resource groups, networks,
// virtual machines, scale sets and AKS clusters, with operations that take
// time, token buckets that answer 429, and faults on demand.
//
// The stock Azure SDK talks to it in process:
//
//	azure := fakearm.New(fakearm.Options{})
//	client, err := armcompute.NewVirtualMachineScaleSetsClient(
//		fakearm.Subscription, azure.Credential("me"), azure.ClientOptions())
//
// Inside a [testing/synctest] bubble, a scale set that takes 90 seconds to come
// up takes no real time. Outside one, set [Options.Speed].
//
// The fake has no goroutines. Future changes wait in a queue and are made
// whenever it is touched, so it runs on any clock, and an operation ends
// whether or not anyone polls it. One seed and one sequence of timed requests
// give the same bytes.
package fakearm
