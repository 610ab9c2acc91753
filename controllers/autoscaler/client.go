// Package autoscaler is the scale set client of a cluster autoscaler: the part
// that resizes scale sets and deletes their instances, with the caches and the
// configuration of the Kubernetes autoscaler's Azure provider. It does not
// decide when to scale; its caller does.
//
// Every method may be called concurrently, in or outside a synctest bubble.
package autoscaler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/controllers/defect"
)

// Options holds what upstream takes from flags and from its surroundings.
type Options struct {
	// Groups are the scale sets to manage.
	Groups []Group
	// Discover, unless empty, adds the scale sets that have all these tags,
	// with the limits in their tags "min" and "max". An empty value matches any.
	Discover map[string]string
	// Credential is used when the configuration names no secret, certificate or
	// token file. The client itself never asks for a managed identity.
	Credential azcore.TokenCredential
	// ClientOptions carry every request, logging in included. Nil means the SDK's defaults.
	ClientOptions *arm.ClientOptions
	// ReadFile reads certificates and token files. Nil means os.ReadFile.
	ReadFile func(path string) ([]byte, error)
	// Defects are the historical bugs to put back.
	Defects defect.Set
}

// A Client manages scale sets of one resource group.
type Client struct {
	config   Config
	options  Options
	compute  *armcompute.ClientFactory
	lifetime context.Context // bounds background waits

	// caches guards the fields below and the caches of every ScaleSet.
	caches     lock
	models     map[string]*armcompute.VirtualMachineScaleSet // by lower-case name
	listExpiry time.Time
	sets       map[string]*ScaleSet                 // by lower-case name
	sizes      map[string][]*armcompute.ResourceSKU // by location
}

// New returns a client without sending any request. Its background waits end
// with ctx, and log to the logr.Logger in it.
func New(ctx context.Context, config Config, options Options) (*Client, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	config.setDefaults()
	compute, err := connect(config, options)
	if err != nil {
		return nil, err
	}
	c := &Client{
		config: config, options: options, compute: compute, lifetime: ctx, caches: newLock(),
		sets: map[string]*ScaleSet{}, sizes: map[string][]*armcompute.ResourceSKU{},
	}
	for _, group := range options.Groups {
		if err := group.validate(); err != nil {
			return nil, err
		}
		if c.sets[strings.ToLower(group.Name)] != nil {
			return nil, fmt.Errorf("group %s is declared twice", group.Name)
		}
		c.manage(group).declared = true
	}
	return c, nil
}

// ScaleSets returns the declared and the discovered scale sets, in order of
// name. It lists them again if the cached list has expired, so an autoscaler
// calls it at the start of each loop.
func (c *Client) ScaleSets(ctx context.Context) ([]*ScaleSet, error) {
	return during(ctx, c.caches, func() ([]*ScaleSet, error) {
		if err := c.refreshList(ctx); err != nil {
			return nil, err
		}
		var sets []*ScaleSet
		for _, name := range slices.Sorted(maps.Keys(c.sets)) {
			sets = append(sets, c.sets[name])
		}
		return sets, nil
	})
}

// ScaleSet returns one of the scale sets that ScaleSets would.
func (c *Client) ScaleSet(ctx context.Context, name string) (*ScaleSet, error) {
	return during(ctx, c.caches, func() (*ScaleSet, error) {
		key := strings.ToLower(name)
		if set := c.sets[key]; set != nil && set.declared {
			return set, nil
		}
		if err := c.refreshList(ctx); err != nil {
			return nil, err
		}
		if set := c.sets[key]; set != nil {
			return set, nil
		}
		return nil, fmt.Errorf("scale set %s is neither declared nor discovered", name)
	})
}

func (c *Client) refreshList(ctx context.Context) error {
	asked := time.Now()
	if asked.Before(c.listExpiry) {
		return nil
	}
	pager := c.compute.NewVirtualMachineScaleSetsClient().NewListPager(c.config.ResourceGroup, nil)
	list, err := collect(ctx, pager, func(page armcompute.VirtualMachineScaleSetsClientListResponse) []*armcompute.VirtualMachineScaleSet {
		return page.Value
	})
	if err != nil {
		return fmt.Errorf("listing scale sets: %w", err)
	}
	c.models = map[string]*armcompute.VirtualMachineScaleSet{}
	for _, model := range list {
		c.models[strings.ToLower(ptr.Deref(model.Name, ""))] = model
	}
	// Counted from the request, the list expires before any size that was written while it travelled.
	c.listExpiry = asked.Add(seconds(c.config.ListLifetime))
	c.discover()
	for key, set := range c.sets {
		set.compare(c.models[key])
	}
	return nil
}

// discover makes the undeclared sets follow the tags in the list.
func (c *Client) discover() {
	found := map[string]bool{}
	for key, model := range c.models {
		group, ok := discoverGroup(model, c.options.Discover)
		if !ok {
			continue
		}
		found[key] = true
		if set := c.sets[key]; set == nil {
			c.manage(group)
		} else if !set.declared {
			set.group.Store(&group)
		}
	}
	maps.DeleteFunc(c.sets, func(key string, set *ScaleSet) bool { return !set.declared && !found[key] })
}

func (c *Client) manage(group Group) *ScaleSet {
	set := &ScaleSet{client: c, name: group.Name, submissions: newLock(), leaving: map[string]bool{}}
	set.group.Store(&group)
	c.sets[strings.ToLower(group.Name)] = set
	return set
}
