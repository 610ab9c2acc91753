// Package scaler runs the autoscaler's scale set client as a process of a
// world, and holds it to its invariants.
//
// It stands in for the autoscaler's core, which decides when to scale and which
// nodes to remove: here a script decides.
package scaler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/azsim/azsim/controllers/autoscaler"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/harness"
)

// Process is the autoscaler's name, as a process and as a caller of Azure.
const Process = "autoscaler"

// patience is longer than all the client's own time limits in one call.
const patience = 2 * time.Hour

// A Scaler is the autoscaler of one world.
type Scaler struct {
	world    *harness.World
	settings Settings
	client   *autoscaler.Client // of the current life
	life     context.Context
	// named holds the instances that the script has asked to delete, by instanceKey.
	named   map[string]bool
	witness *witness
}

// Start starts the process and its invariants. A restart empties its caches.
func Start(world *harness.World, settings Settings, defects defect.Set) (*Scaler, error) {
	s := &Scaler{world: world, settings: settings, named: map[string]bool{}, witness: newWitness(settings.Config, nil)}
	err := world.Start(Process, func(process *harness.Process) (err error) {
		s.life = process.Context()
		s.client, err = autoscaler.New(s.life, settings.Config, autoscaler.Options{
			Groups: settings.Groups, Discover: settings.Discover, ReadFile: settings.readFile, Defects: defects,
			Credential: process.AzureCredential(), ClientOptions: process.AzureOptions(),
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	world.Check(invariants(settings.Groups, s.named)...)
	if fake := world.Azure(); fake != nil { // real Azure announces no change of capacity
		s.witness = newWitness(settings.Config, fake.Resources())
		world.Check(s.witness.invariant())
	}
	return s, nil
}

// A Call is something that the autoscaler does with a scale set.
type Call func(context.Context, *autoscaler.ScaleSet) error

// Do makes calls in parallel, and lets the world run until all have returned. The first
// result holds the calls' errors; the second is set if the run has stopped.
func (s *Scaler) Do(name string, calls ...Call) (failed, err error) {
	if !s.world.Running(Process) {
		return nil, errors.New("the autoscaler is not running")
	}
	client, life := s.client, s.life
	failures := make([]error, len(calls))
	var returned atomic.Int32
	for i, call := range calls {
		go func() {
			defer returned.Add(1)
			// Calls that began at one instant would race for the client's locks.
			time.Sleep(time.Duration(i))
			set, err := client.ScaleSet(life, name)
			if err == nil {
				err = call(life, set)
			}
			failures[i] = err
		}()
	}
	err = s.world.Until(patience, func() error {
		if int(returned.Load()) < len(calls) {
			return errors.New("the autoscaler's call has not returned")
		}
		return nil
	})
	if errors.Is(err, harness.ErrTimeout) {
		s.witness.object(fmt.Errorf("a call about %s has not returned after %v", name, patience))
	}
	if err != nil {
		return nil, err
	}
	return errors.Join(failures...), nil
}

// Increase returns the call that asks for more instances.
func (s *Scaler) Increase(delta int) Call {
	increase := func(ctx context.Context, set *autoscaler.ScaleSet) error { return set.IncreaseSize(ctx, delta) }
	return s.witness.watch(increase, s.witness.judgeIncrease(delta))
}

// Instances is [autoscaler.ScaleSet.Instances], with its answer judged.
func (s *Scaler) Instances(ctx context.Context, set *autoscaler.ScaleSet) (instances []autoscaler.Instance, err error) {
	err = s.witness.watch(func(ctx context.Context, set *autoscaler.ScaleSet) (err error) {
		instances, err = set.Instances(ctx)
		return err
	}, s.witness.judgeInstances(&instances))(ctx, set)
	return instances, err
}

// Victims picks n instances to delete: the highest IDs, but first those that
// were not picked before, as the core passes over the Nodes it has tainted.
func (s *Scaler) Victims(set string, instances []autoscaler.Instance, n int) ([]autoscaler.Instance, error) {
	var fresh, again []autoscaler.Instance
	for _, instance := range slices.Backward(instances) {
		switch {
		case instance.State == autoscaler.Deleting:
		case s.named[instanceKey(set, instance.ID)]:
			again = append(again, instance)
		default:
			fresh = append(fresh, instance)
		}
	}
	candidates := slices.Concat(fresh, again)
	if len(candidates) < n {
		return nil, fmt.Errorf("%s has %d instances to choose from, not %d", set, len(candidates), n)
	}
	return candidates[:n], nil
}

// Delete returns the call that deletes instances in one request.
func (s *Scaler) Delete(set string, victims ...autoscaler.Instance) Call {
	var nodes []autoscaler.Node
	for _, victim := range victims {
		s.named[instanceKey(set, victim.ID)] = true
		nodes = append(nodes, autoscaler.Node{ProviderID: victim.ProviderID})
	}
	remove := func(ctx context.Context, set *autoscaler.ScaleSet) error { return set.DeleteNodes(ctx, nodes...) }
	return s.witness.watch(remove, s.witness.judgeDeletion(victims))
}

// CleanUp returns the call that deletes those instances that are reported as failed creations.
func (s *Scaler) CleanUp(set string, instances []autoscaler.Instance) Call {
	var failed []autoscaler.Node
	for _, instance := range instances {
		if instance.Failure != nil {
			delete(s.named, instanceKey(set, instance.ID)) // this choice is the client's own
			failed = append(failed, autoscaler.Node{ProviderID: instance.ProviderID, Unregistered: true})
		}
	}
	return func(ctx context.Context, set *autoscaler.ScaleSet) error { return set.DeleteNodes(ctx, failed...) }
}

// instanceKey is an instance's name in Azure, in lower case. In a flexible set, that is its ID.
func instanceKey(set, id string) string {
	set, id = strings.ToLower(set), strings.ToLower(id)
	if strings.Trim(id, "0123456789") != "" {
		return id
	}
	return set + "_" + id
}
