package pool

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/compute"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// bootstrapHashTag tells which bootstrap data a set has, since ARM never returns it.
const bootstrapHashTag = "capz-custom-data-hash"

// readScaleSet reads the set and its instances, and matches them with their machines.
func (p *pool) readScaleSet(ctx context.Context) (err error) {
	if p.set, err = azure.Get[armcompute.VirtualMachineScaleSet](ctx, p.ARM, p.target.ID, nil); err != nil {
		return err
	}
	if p.set != nil {
		if !azure.Owned(azure.PlainTags(p.set.Tags), p.Cluster.Name) {
			return fmt.Errorf("%s exists, and was not created for this cluster", azure.Short(p.target.ID))
		}
		if p.set.SKU == nil || p.set.Properties == nil || p.set.Properties.VirtualMachineProfile == nil {
			return fmt.Errorf("%s has no model", azure.Short(p.target.ID))
		}
		p.state = infrav1.ProvisioningState(ptr.Deref(p.set.Properties.ProvisioningState, ""))
		p.spec.ProviderID = azure.ProviderID(p.target.ID)
		if p.instances, err = compute.ListInstances(ctx, p.ARM, p.target.ID, p.flexible()); err != nil && !azure.IsNotFound(err) {
			return err
		}
	}
	return p.readMembers(ctx, p.Client)
}

func (p *pool) capacity() int { return int(ptr.Deref(p.set.SKU.Capacity, 0)) }

// writeScaleSet sends the one write, if any, that the set needs next. It is done when none is needed.
func (p *pool) writeScaleSet(ctx context.Context) error {
	switch {
	case p.set == nil && len(p.members) > 0:
		// A new set numbers its instances from zero again, and the old machines would claim them.
		return requeue.After(p.Intervals.Requeue, "%s is gone; waiting for its machines to go", azure.Short(p.target.ID))
	case p.set == nil:
		return p.create(ctx)
	case azure.Busy(p.state):
		return requeue.After(p.Intervals.Requeue, "%s is %s", azure.Short(p.target.ID), p.state)
	case p.state == infrav1.Failed && p.Defects.Has(defect.FailedSetDeleted):
		return p.Ops.Delete(ctx, p.target, true)
	case p.count(func(m *member) bool { return m.state() == infrav1.Deleting }) > 0:
		// A write could preempt the deletion, and the capacity is about to change.
		return nil
	case p.external:
		return p.refreshModel(ctx)
	case p.count(func(m *member) bool { return m.instance == nil && (m.poolMachine != nil || m.going()) }) > 0:
		// Azure may give a new instance the ID of one that is gone, and its machine would claim it.
		return nil
	default:
		return p.update(ctx)
	}
}

func (p *pool) create(ctx context.Context) error {
	set, err := p.newScaleSet(ctx)
	if err != nil {
		return err
	}
	return p.send(ctx, azure.Request{Method: http.MethodPut, Header: http.Header{"If-None-Match": {"*"}}, Body: set})
}

// update raises the capacity, changes the model or repairs a set whose last operation broke off.
func (p *pool) update(ctx context.Context) error {
	changed := p.modelChanged()
	outdated := p.count(func(m *member) bool { return m.staying() && (changed || !p.latest(m)) })
	target := p.strategy().capacity(outdated)
	// Failed instances are removed first. The write that replaces them also repairs the set.
	broken := azure.Broken(p.state) && p.count(func(m *member) bool { return p.unusable(m) || m.going() }) == 0
	if !changed && !broken && !p.templateChanged() && min(p.capacity(), len(p.instances)) >= target {
		return nil
	}
	set := &armcompute.VirtualMachineScaleSet{
		Location: p.set.Location, ExtendedLocation: p.set.ExtendedLocation, Tags: p.tags(), Zones: p.zones(),
		SKU: p.sku(max(target, p.capacity())),
	}
	if changed || broken || p.templateChanged() || p.bootstrapDataChanged() {
		if _, err := compute.CheckSize(ctx, p.Scope, p.spec.Location, p.spec.Template.VMSize); err != nil {
			return err
		}
		set.Identity, set.Plan, set.Properties = p.identity(), p.plan(), p.properties(p.updatedProfile())
		actual := p.set.Properties
		set.Properties.PlatformFaultDomainCount, set.Properties.ZoneBalance = actual.PlatformFaultDomainCount, actual.ZoneBalance
		set.Properties.AdditionalCapabilities = actual.AdditionalCapabilities
	}
	return p.send(ctx, azure.Request{Method: http.MethodPut, Header: p.unlessChanged(), Body: set})
}

// unlessChanged makes a write fail if it was decided on a read that is out of date.
func (p *pool) unlessChanged() http.Header { return azure.IfMatch(ptr.Deref(p.set.Etag, "")) }

// send starts a write. It is never done, since what the pass has read is out of date from then on.
func (p *pool) send(ctx context.Context, request azure.Request) error {
	if err := p.confirmDemands(ctx); err != nil {
		return err
	}
	request.Path = p.target.ID
	_, err := p.Ops.Start(ctx, p.target, request)
	if err == nil || azure.Status(err) == http.StatusPreconditionFailed {
		return requeue.After(p.Intervals.Requeue, "%s has changed", azure.Short(p.target.ID))
	}
	if p.operating() {
		p.state = infrav1.Updating
		if p.set == nil {
			p.state = infrav1.Creating
		}
	}
	return err
}

// operating reports whether an operation that the provider started on the set is running.
func (p *pool) operating() bool {
	_, running := p.Ops.Future(p.target)
	return running
}

// modelChanged reports whether the set's size, image or zones differ from the spec's.
func (p *pool) modelChanged() bool {
	return compute.ModelOf(ptr.Deref(p.set.SKU.Name, ""), p.actualStorage().ImageReference) != p.model ||
		len(p.zones()) != len(p.set.Zones) ||
		p.Defects.Has(defect.TagsChangeModel) && len(p.set.Tags) != len(p.ownTags())
}

func (p *pool) bootstrapDataChanged() bool {
	return ptr.Deref(p.set.Tags[bootstrapHashTag], "") != p.bootstrapHash()
}

func (p *pool) bootstrapHash() string {
	hash := sha256.Sum256([]byte(p.customData))
	return hex.EncodeToString(hash[:])
}

// zones returns the MachinePool's failure domains and the set's zones, since Azure lets a set gain zones but not lose them.
func (p *pool) zones() []*string {
	zones := slices.Clone(p.owner.Spec.FailureDomains)
	if p.set != nil {
		for _, zone := range p.set.Zones {
			zones = append(zones, *zone)
		}
	}
	if len(zones) == 0 {
		return nil
	}
	slices.Sort(zones)
	return to.SliceOfPtrs(slices.Compact(zones)...)
}

func (p *pool) ownTags() infrav1.Tags {
	return p.Tags(p.name, "node", p.spec.AdditionalTags, infrav1.Tags{
		"kubernetes.io_cluster_" + p.Cluster.Name: infrav1.OwnedTagValue,
		bootstrapHashTag: p.bootstrapHash(),
		templateHashTag:  p.templateHash(),
	})
}

// tags returns the tags to write: the provider's own, and whatever others have added.
func (p *pool) tags() map[string]*string {
	tags := map[string]*string{}
	if p.set != nil {
		maps.Copy(tags, p.set.Tags)
	}
	maps.Copy(tags, azure.ModelTags(p.ownTags()))
	return tags
}
