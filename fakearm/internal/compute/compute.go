// Package compute is Microsoft.Compute: virtual machines, scale sets, disks and
// availability sets.
//
// A virtual machine and a scale set instance are both a [machine], with the
// same states and actions. They differ in where their documents come from.
package compute

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/authorization"
	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
)

const (
	namespace  = "Microsoft.Compute"
	retryAfter = 10 * time.Second
)

// Config limits what a subscription can have. Its fields are those of fakearm's options.
type Config struct {
	CoreQuota       int
	ZoneCapacity    map[string]int
	RestrictedSizes []string
}

type provider struct {
	Config
	directory *authorization.Directory
	// cores are in use by subscription and region, and allocated machines by zone.
	cores     map[string]int
	allocated map[string]int
}

var dialect = &cloud.Dialect{
	Status: "operations", Timed: true, Retag: retag,
	ChildMissing: func(armpath.Path) *cloud.Error { return entityNotFound() },
}

func entityNotFound() *cloud.Error {
	return cloud.Errorf(http.StatusNotFound, "NotFound", "The entity was not found in this Azure location.")
}

func notAllowed(format string, args ...any) *cloud.Error {
	return cloud.Conflict("OperationNotAllowed", format, args...)
}

func invalid(target, format string, args ...any) *cloud.Error {
	return cloud.BadRequest("InvalidParameter", format, args...).At(target)
}

// Register adds the provider's types to a cloud.
func Register(c *cloud.Cloud, config Config, directory *authorization.Directory) {
	p := &provider{Config: config, directory: directory, cores: map[string]int{}, allocated: map[string]int{}}
	c.Register(p.virtualMachineKind(), p.scaleSetKind(), instanceKind(), diskKind(), availabilitySetKind())
	c.Register(extensionKinds()...)
	c.Register(rollingUpgradeKind(), &cloud.Kind{Type: namespace + "/skus", List: p.listSKUs}, &cloud.Kind{
		Type: namespace + "/locations", Get: cloud.Unsupported, Put: cloud.Unsupported, Delete: cloud.Unsupported,
		Find:    func(q *cloud.Request) (*cloud.Resource, *cloud.Error) { return q.Parent, nil },
		Actions: map[string]cloud.Handler{"get usages": p.listUsages, "get vmsizes": listSizes},
	})
	// Storing a run command would tell the client that it had run, and none does.
	for _, machine := range []string{namespace + "/virtualMachines", instanceType} {
		c.Register(&cloud.Kind{Type: machine + "/runCommands", Dialect: dialect, Put: cloud.Unmodelled})
	}
	c.Register(&cloud.Kind{Type: maintenanceType})
}

func checkNotDeleting(r *cloud.Resource, operation string) *cloud.Error {
	if r != nil && r.State == cloud.Deleting {
		return notAllowed("Operation '%s' is not allowed on '%s' since it is marked for deletion. "+
			"You can only retry the Delete operation (or wait for an ongoing one to complete).", operation, r.Leaf())
	}
	return nil
}

func (p *provider) checkPlacement(region, sizeName string, zones []string) (catalog.Size, *cloud.Error) {
	size, ok := catalog.LookupSize(sizeName)
	if !ok {
		return size, invalid("vmSize", "The value '%s' provided for the VM size is not valid.", sizeName)
	}
	isRestricted := func(zone string) bool { return p.restricted(sizeName, region, zone) }
	if isRestricted("") || slices.ContainsFunc(zones, isRestricted) {
		return size, cloud.Conflict("SkuNotAvailable", "The requested VM size for resource 'Following SKUs have failed for "+
			"Capacity Restrictions: %s' is currently not available in location '%s'. Please try another size or deploy to a "+
			"different location or different zone.", sizeName, region)
	}
	for _, zone := range zones {
		if !slices.Contains([]string{"1", "2", "3"}, zone) {
			return size, cloud.BadRequest("InvalidAvailabilityZone",
				"The zone '%s' is not supported. The supported zones are '1,2,3'.", zone)
		}
		if catalog.Zones(region) == nil {
			return size, cloud.BadRequest("LocationNotSupportAvailabilityZones",
				"The resource does not support availability zones at location '%s'.", region)
		}
	}
	return size, nil
}

// restricted reports whether a size is barred from a zone or, if that is empty, from the whole region.
func (p *provider) restricted(size, region, zone string) bool {
	return slices.ContainsFunc(p.RestrictedSizes, func(entry string) bool {
		name, place, _ := strings.Cut(entry, "@")
		return strings.EqualFold(name, size) && (place == "" || place == region || place == region+"/"+zone)
	})
}

func quotaKey(subscription, region string) string {
	return strings.ToLower(subscription) + "/" + region
}

// checkQuota refuses at once, and counts deallocated machines too (documented).
func (p *provider) checkQuota(subscription, region string, more int) *cloud.Error {
	used := p.cores[quotaKey(subscription, region)]
	if p.CoreQuota <= 0 || more <= 0 || used+more <= p.CoreQuota {
		return nil
	}
	return notAllowed("Operation could not be completed as it results in exceeding approved Total Regional Cores quota. Additional details - "+
		"Deployment Model: Resource Manager, Location: %s, Current Limit: %d, Current Usage: %d, Additional Required: "+
		"%d, (Minimum) New Limit Required: %d.",
		region, p.CoreQuota, used, more, used+more)
}

func add(counts map[string]int, key string, change int) {
	if counts[key] += change; counts[key] == 0 {
		delete(counts, key)
	}
}

// retag adds one to the resource's etag, which is a counter (recorded).
func retag(r *cloud.Resource) {
	count, _ := strconv.Atoi(strings.Trim(r.Etag, `"`)) // zero before the first write
	r.Etag = `"` + strconv.Itoa(count+1) + `"`
}

func expands(q *cloud.Request, what string) bool {
	return strings.Contains(strings.ToLower(q.Query.Get("$expand")), strings.ToLower(what))
}

func hex(r *cloud.Resource, purpose string) string {
	return strings.ReplaceAll(r.GUID(purpose), "-", "")
}

// groupOf returns the group of a top-level resource or of its child.
func groupOf(r *cloud.Resource) *cloud.Resource { return r.Root().Parent }
