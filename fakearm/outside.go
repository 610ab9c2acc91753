package fakearm

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/compute"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/rules"
	"github.com/azsim/azsim/internal/faultspec"
)

// scheduleChanges schedules the changes behind the client's back that a successful
// request sets off. Op is the operation that it started, or nil.
func (s *Server) scheduleChanges(x *exchange, op *cloud.Operation) {
	c, request := s.cloud, x.call(s.cloud.Now())
	for _, f := range s.faults.active {
		if f.kind.Site != faultspec.AzureResource || !f.selects(request) {
			continue
		}
		r := c.Find(x.target.ID)
		if x.path.Type == "tags" {
			r = c.Find(x.path.Scope)
		}
		switch {
		case r == nil, r.Parent == nil, f.rule.AtEnd && (op == nil || op.Method == http.MethodDelete):
			continue
		case f.rule.Effect == StopResource && stopAction(r) == "", f.rule.Effect == EditResource && r.Type == "resourceGroups":
			continue
		case !f.takes(request):
			continue
		}
		f.scheduled++
		schedule := func(*cloud.Operation) {
			c.After(f.rule.Delay, func() {
				f.scheduled--
				request.now = c.Now()
				if !f.released && !r.Gone() && f.change(r) {
					f.fire(request, "")
				}
			})
		}
		if f.rule.AtEnd && op.Status == cloud.InProgress {
			op.Finally(schedule)
		} else {
			schedule(nil)
		}
	}
	c.Advance(c.Now())
}

// change makes one change behind the client's back, and reports whether Azure allowed it.
func (f *Fault) change(r *cloud.Resource) bool {
	switch f.rule.Effect {
	case AddTags:
		tags := doc.Object{}
		for name, value := range f.rule.Tags {
			tags[name] = value
		}
		r.SetTags(r.Doc.Object("tags").Merged(tags))
		return true
	case DeleteResource:
		return askAsOutsider(r, http.MethodDelete, "", nil)
	case EditResource:
		return edit(r)
	case StopResource:
		return stop(r)
	case Lock:
		return f.lock(r.Root(), "CanNotDelete")
	case LockReadOnly:
		return f.lock(r.Root(), "ReadOnly")
	default:
		return compute.Evict(r, max(1, f.rule.Instances)) == nil
	}
}

// askAsOutsider sends a request to a resource, or to an address below it, and reports whether Azure accepted it.
func askAsOutsider(r *cloud.Resource, method, below string, body doc.Object) bool {
	_, err := r.Cloud().Call(outsider, method, r.ID+below, body)
	return err == nil
}

func (f *Fault) lock(r *cloud.Resource, level string) bool {
	name := fmt.Sprintf("/providers/%s/%s-%d", rules.LockType, f.kind.Name, f.number)
	if r.Cloud().Find(r.ID+name) != nil || !askAsOutsider(r, http.MethodPut, name, doc.Object{"properties": doc.Object{"level": level}}) {
		return false
	}
	f.unlock = append(f.unlock, func() { askAsOutsider(r, http.MethodDelete, name, nil) })
	return true
}

// stopAction returns the POST that stops a resource, or "" if it has none.
func stopAction(r *cloud.Resource) string {
	switch {
	case r.Kind.Actions["post poweroff"] != nil:
		return "/powerOff"
	case r.Kind.Actions["post stop"] != nil:
		return "/stop"
	default:
		return ""
	}
}

// stop leaves alone a machine that is not running. Of a scale set it stops the oldest instance that is.
func stop(r *cloud.Resource) bool {
	if r.Type == "virtualMachineScaleSets" {
		return slices.ContainsFunc(r.Children("virtualMachines"), stop)
	}
	power := r.Facts().PowerState
	return (power == "" || power == "running") && askAsOutsider(r, http.MethodPost, stopAction(r), nil)
}

// edits are what others, such as the cloud provider of Kubernetes, commonly do to a
// resource of each type. None keeps it from working.
var edits = map[string]func(doc.Object){
	"networkSecurityGroups": addItem("securityRules", `{"priority": 3%03d, "access": "Allow", "direction": "Inbound", "protocol": "Tcp",
		"sourceAddressPrefix": "*", "sourcePortRange": "*", "destinationAddressPrefix": "*", "destinationPortRange": "8080"}`),
	"routeTables":   addItem("routes", `{"addressPrefix": "192.168.%d.0/24", "nextHopType": "VnetLocal"}`),
	"loadBalancers": addItem("probes", `{"protocol": "Tcp", "port": 3%04d}`),
	"virtualNetworks": func(d doc.Object) {
		const servers = "properties.dhcpOptions.dnsServers"
		d.Set(servers, append(d.List(servers), fmt.Sprint("192.168.0.", len(d.List(servers))+1)))
	},
	"publicIPAddresses":       changeIdleTimeout,
	"natGateways":             changeIdleTimeout,
	"networkInterfaces":       flip("properties.enableIPForwarding"),
	"virtualMachines":         flip("properties.diagnosticsProfile.bootDiagnostics.enabled"),
	"virtualMachineScaleSets": flip("properties.virtualMachineProfile.diagnosticsProfile.bootDiagnostics.enabled"),
}

// addItem returns the edit that adds to a list. The item's properties are a format for its number.
func addItem(list, properties string) func(doc.Object) {
	return func(d doc.Object) {
		items := d.List("properties." + list)
		item := doc.Object{"name": fmt.Sprint("outside-", len(items)), "properties": doc.Must(fmt.Sprintf(properties, len(items)))}
		d.Set("properties."+list, append(items, item))
	}
}

func changeIdleTimeout(d doc.Object) {
	const path, longest = "properties.idleTimeoutInMinutes", 30
	minutes, _ := d.Int(path)
	if minutes++; minutes < 10 || minutes > longest {
		minutes = 10
	}
	d.Set(path, minutes)
}

func flip(path string) func(doc.Object) { return func(d doc.Object) { d.Set(path, !d.Bool(path)) } }

// edit reads, changes and writes back the top-level resource that r is or belongs to.
// For a type that has no usual edit, it flips the first switch among its properties.
func edit(r *cloud.Resource) bool {
	r = r.Root()
	document, change := r.View(), edits[r.Type]
	for _, name := range document.Object("properties").Names() {
		if _, isSwitch := document.Get("properties." + name).(bool); isSwitch && change == nil {
			change = flip("properties." + name)
		}
	}
	if change == nil {
		return false
	}
	change(document)
	body, err := doc.Parse(document.JSON()) // as a client would send it
	return err == nil && askAsOutsider(r, http.MethodPut, "", body)
}
