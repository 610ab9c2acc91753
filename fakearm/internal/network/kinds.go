// Package network is Microsoft.Network.
//
// A child such as a subnet is a resource of its own, which its parent shows
// inline, so the two ways to write it cannot disagree. Back-references are
// never stored: they are read from the cloud's index of references.
package network

import (
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const namespace = "Microsoft.Network"

// row is how one type differs from the others.
type row struct {
	defaults doc.Object
	// inline are the collections of children that the resource's document holds.
	inline []string
	// backReferences maps a member to the types of the referrers that it lists.
	// A member whose name is singular shows the first.
	backReferences map[string][]string
	// readOnly are further members that a client may send back and cannot set.
	readOnly []string
	// inUse refuses to delete a resource that user refers to. Without it, the reference is dropped.
	inUse func(r, user *cloud.Resource) *cloud.Error
	// duration names the length of a write. With instant, it takes none.
	duration   string
	instant    bool
	retryAfter time.Duration
	// parentOnly children cannot be written on their own.
	parentOnly bool
	hidden     bool
	// loose references neither have to resolve nor keep their target alive.
	loose bool

	// check validates and completes a document, and changes nothing else.
	check func(*change) *cloud.Error
	// commit follows the storing of a document; old is the previous one, or nil.
	commit  func(r *cloud.Resource, old doc.Object)
	render  func(r *cloud.Resource, view doc.Object)
	removed func(*cloud.Resource)
	actions map[string]cloud.Handler
}

var (
	ipConfigurations = []string{"ipConfigurations", "frontendIPConfigurations"}
	ruleDefaults     = `"enableFloatingIP":false,"idleTimeoutInMinutes":4,"enableDestinationServiceEndpoint":false,
		"enableTcpReset":false,"allowBackendPortConflict":false`
	securityRuleDefaults = properties(`"sourcePortRanges":[],"destinationPortRanges":[],"sourceAddressPrefixes":[],"destinationAddressPrefixes":[]`)
)

func properties(members string) doc.Object { return doc.Must(`{"properties":{` + members + `}}`) }

// rows is keyed by type, in lower case. Defaults, back-references and Retry-After are recorded.
var rows map[string]*row

func init() { // the hooks read the table, which a plain initialiser may not do
	rows = map[string]*row{}
	for _, table := range []map[string]*row{virtualNetworkRows(), interfaceRows(), loadBalancerRows(), otherRows()} {
		for name, row := range table {
			rows[strings.ToLower(name)] = row
			typeNames = append(typeNames, name)
		}
	}
}

var typeNames []string

func rowOf(resourceType string) *row {
	if row, ok := rows[strings.ToLower(resourceType)]; ok {
		return row
	}
	return rows["*"]
}

func virtualNetworkRows() map[string]*row {
	return map[string]*row{
		"virtualNetworks": {
			defaults: properties(`"enableDdosProtection":false,"enableVmProtection":false,"privateEndpointVNetPolicies":"Disabled"`),
			inline:   []string{"subnets", "virtualNetworkPeerings"},
			duration: "virtualNetwork.write", retryAfter: 3 * time.Second, check: checkVirtualNetwork,
			actions: map[string]cloud.Handler{"get checkipaddressavailability": checkAvailability, "get usages": listUsages},
		},
		"virtualNetworks/subnets": {
			defaults:       properties(`"delegations":[],"privateEndpointNetworkPolicies":"Disabled","privateLinkServiceNetworkPolicies":"Enabled"`),
			backReferences: map[string][]string{"ipConfigurations": ipConfigurations, "privateEndpoints": {"privateEndpoints"}},
			retryAfter:     3 * time.Second, check: checkSubnet,
			inUse: inUse("InUseSubnetCannotBeDeleted", "Subnet %s is in use by %s and cannot be deleted. "+
				"In order to delete the subnet, delete all the resources within the subnet. See aka.ms/deletesubnet."),
		},
		"virtualNetworks/virtualNetworkPeerings": {
			defaults: properties(`"allowVirtualNetworkAccess":true,"allowForwardedTraffic":false,"allowGatewayTransit":false,
				"useRemoteGateways":false,"doNotVerifyRemoteGateways":false,"peerCompleteVnets":true`),
			readOnly:   []string{"peeringState", "peeringSyncLevel", "remoteAddressSpace", "remoteVirtualNetworkAddressSpace"},
			retryAfter: 10 * time.Second, loose: true, check: checkPeering, render: renderPeering,
		},
	}
}

func interfaceRows() map[string]*row {
	return map[string]*row{
		"networkInterfaces": {
			defaults: doc.Must(`{"kind":"Regular","properties":{"dnsSettings":{"dnsServers":[],"appliedDnsServers":[]},
				"enableAcceleratedNetworking":false,"enableIPForwarding":false,"vnetEncryptionSupported":false,
				"disableTcpStateTracking":false,"hostedWorkloads":[],"tapConfigurations":[],"nicType":"Standard",
				"allowPort25Out":true,"defaultOutboundConnectivityEnabled":false,"auxiliaryMode":"None","auxiliarySku":"None"}}`),
			inline:         []string{"ipConfigurations"},
			backReferences: map[string][]string{"virtualMachine": {"virtualMachines"}},
			readOnly:       []string{"macAddress", "primary"},
			instant:        true, check: checkInterface, render: renderInterface,
			actions: map[string]cloud.Handler{
				"get loadbalancers": listInterfaceBalancers, "post effectivenetworksecuritygroups": effectiveSecurityGroups,
				"post effectiveroutetable": effectiveRoutes,
			},
			inUse: inUse("NicInUse", "Network Interface %s is used by existing resource %s. In order to delete the network interface, "+
				"it must be dissociated from the resource. To learn more, see aka.ms/deletenic."),
		},
		"networkInterfaces/ipConfigurations": {
			defaults:   properties(`"privateIPAllocationMethod":"Dynamic","privateIPAddressVersion":"IPv4"`),
			parentOnly: true, hidden: true, check: checkAddress, commit: allocate, removed: release,
		},
		"publicIPAddresses": {
			defaults: doc.Must(`{"sku":{"name":"Basic","tier":"Regional"},"properties":{"publicIPAddressVersion":"IPv4",
				"publicIPAllocationMethod":"Dynamic","idleTimeoutInMinutes":4,"ipTags":[],"ddosSettings":{"protectionMode":"VirtualNetworkInherited"}}}`),
			backReferences: map[string][]string{"ipConfiguration": ipConfigurations, "natGateway": {"natGateways"}},
			readOnly:       []string{"ipAddress", "dnsSettings.fqdn"},
			check:          checkPublicAddress, render: renderPublicAddress,
			inUse: inUse("PublicIPAddressCannotBeDeleted",
				"Public IP address %s can not be deleted since it is still allocated to resource %s. "+
					"In order to delete the public IP, disassociate/detach the Public IP address from the resource."),
		},
		"publicIPPrefixes": {
			defaults:       doc.Must(`{"sku":{"name":"Standard","tier":"Regional"},"properties":{"publicIPAddressVersion":"IPv4","ipTags":[]}}`),
			backReferences: map[string][]string{"publicIPAddresses": {"publicIPAddresses"}, "natGateway": {"natGateways"}},
			readOnly:       []string{"ipPrefix"}, render: renderPublicPrefix,
			inUse: inUse("InUsePublicIpPrefixCannotBeDeleted", "Public IP prefix %s is in use by %s and cannot be deleted."),
		},
	}
}

func loadBalancerRows() map[string]*row {
	byName := func(types ...string) map[string][]string {
		members := map[string][]string{}
		for _, name := range types {
			members[name] = []string{name}
		}
		return members
	}
	pool := byName("loadBalancingRules", "outboundRules", "inboundNatRules")
	pool["backendIPConfigurations"] = []string{"ipConfigurations"}
	return map[string]*row{
		"loadBalancers": {
			defaults: doc.Must(`{"sku":{"name":"Basic","tier":"Regional"}}`),
			inline:   strings.Fields("frontendIPConfigurations backendAddressPools probes loadBalancingRules inboundNatRules inboundNatPools outboundRules"),
			instant:  true, retryAfter: 3 * time.Second, actions: map[string]cloud.Handler{"get networkinterfaces": listBalancerInterfaces},
		},
		"loadBalancers/frontendIPConfigurations": {
			defaults:       properties(`"privateIPAllocationMethod":"Dynamic","privateIPAddressVersion":"IPv4"`),
			backReferences: byName("loadBalancingRules", "outboundRules", "inboundNatRules", "inboundNatPools"),
			parentOnly:     true, hidden: true, check: checkAddress, commit: allocate, removed: release,
		},
		"loadBalancers/backendAddressPools": {
			defaults: properties(`"loadBalancerBackendAddresses":[]`), backReferences: pool, inUse: inUseByScaleSet,
		},
		"loadBalancers/probes": {
			defaults:       properties(`"intervalInSeconds":15,"numberOfProbes":2,"probeThreshold":1`),
			backReferences: byName("loadBalancingRules"), parentOnly: true, hidden: true, inUse: inUseByScaleSet,
		},
		"loadBalancers/loadBalancingRules": {
			defaults:   properties(ruleDefaults + `,"loadDistribution":"Default","disableOutboundSnat":false`),
			parentOnly: true, hidden: true, render: renderBalancingRule,
		},
		"loadBalancers/inboundNatRules": {
			defaults:       properties(ruleDefaults),
			backReferences: map[string][]string{"backendIPConfiguration": {"ipConfigurations"}}, instant: true,
		},
		"loadBalancers/inboundNatPools": {defaults: properties(ruleDefaults), parentOnly: true, hidden: true, inUse: inUseByScaleSet},
		"loadBalancers/outboundRules": {
			defaults:   properties(`"allocatedOutboundPorts":1024,"enableTcpReset":false,"idleTimeoutInMinutes":4`),
			parentOnly: true, hidden: true,
		},
	}
}

func otherRows() map[string]*row {
	subnets := map[string][]string{"subnets": {"subnets"}}
	return map[string]*row{
		"*": {retryAfter: 10 * time.Second},
		"networkSecurityGroups": {
			inline:         []string{"securityRules"},
			backReferences: map[string][]string{"subnets": {"subnets"}, "networkInterfaces": {"networkInterfaces"}},
			readOnly:       []string{"defaultSecurityRules"}, commit: addDefaultRules, render: renderDefaultRules,
			inUse: inUse("InUseNetworkSecurityGroupCannotBeDeleted", "Network security group %s cannot be deleted because it is in use by "+
				"the following resources: %s. In order to delete the Network security group, remove the association with the resource(s)."),
		},
		"networkSecurityGroups/securityRules":        {defaults: securityRuleDefaults, check: checkSecurityRule},
		"networkSecurityGroups/defaultSecurityRules": {parentOnly: true, hidden: true},
		"applicationSecurityGroups": {
			inUse: inUse("InUseApplicationSecurityGroupCannotBeDeleted",
				"Application security group %s is in use by %s and cannot be deleted."),
		},
		"routeTables": {
			defaults: properties(`"disableBgpRoutePropagation":false`),
			inline:   []string{"routes"}, backReferences: subnets, retryAfter: 2 * time.Second,
			inUse: inUse("InUseRouteTableCannotBeDeleted", "Route table %s is in use by %s and cannot be deleted."),
		},
		"routeTables/routes": {defaults: properties(`"hasBgpOverride":false`), retryAfter: 2 * time.Second},
		"natGateways": {
			defaults:       doc.Must(`{"sku":{"name":"Standard","tier":"Regional"},"properties":{"idleTimeoutInMinutes":4}}`),
			backReferences: subnets, duration: "natGateway.write", retryAfter: 10 * time.Second,
			inUse: inUse("CannotDeleteNatGatewayAssociatedToSubnet", "NAT gateway %s cannot be deleted while the subnet %s has it."),
		},
		"bastionHosts": {
			defaults: doc.Must(`{"sku":{"name":"Basic"},"properties":{"scaleUnits":2}}`), inline: []string{"ipConfigurations"},
			duration: "bastionHost.write", retryAfter: 10 * time.Second, check: checkBastion,
			commit: func(r *cloud.Resource, _ doc.Object) {
				r.Doc.Set("properties.dnsName", "bst-"+r.GUID("dns")+r.Cloud().Domain(".bastion.azure.com"))
			},
		},
		"bastionHosts/ipConfigurations": {defaults: properties(`"privateIPAllocationMethod":"Dynamic"`), parentOnly: true, hidden: true},
		"privateEndpoints":              {retryAfter: 10 * time.Second},
	}
}

func inUse(code, format string) func(r, user *cloud.Resource) *cloud.Error {
	return func(r, user *cloud.Resource) *cloud.Error { return cloud.BadRequest(code, format, r.ID, user.ID) }
}

// inUseByScaleSet lets a load balancer go from under a network interface, but not from under a scale set.
func inUseByScaleSet(r, user *cloud.Resource) *cloud.Error {
	if user.Namespace == namespace {
		return nil
	}
	return cloud.BadRequest("LoadBalancerInUseByVirtualMachineScaleSet",
		"Cannot delete %s since it is in use by virtual machine scale set %s.", r.ID, user.Root().ID)
}

var dialect = &cloud.Dialect{
	Status: "operations", Result: "operationResults", AlwaysDetails: true,
	Retag: func(r *cloud.Resource) {
		if root := r.Root(); root.Namespace == namespace { // an instance's interface belongs to a scale set
			retag(root)
		}
	},
	ChildMissing: func(path armpath.Path) *cloud.Error {
		return cloud.Errorf(http.StatusNotFound, "NotFound", "Resource %s not found.", path.ID)
	},
	EtagMismatch: func(r *cloud.Resource, sent string) *cloud.Error {
		return cloud.Errorf(http.StatusPreconditionFailed, "PreconditionFailed",
			"Precondition failed.").Because("PreconditionFailedEtagMismatch",
			"Etag provided in if-match header %s does not match etag %s of resource %s in NRP data store.", sent, r.Etag, r.ID)
	},
}

// Register adds the provider's types to a cloud.
func Register(c *cloud.Cloud) {
	for _, name := range typeNames {
		row := rowOf(name)
		kind := &cloud.Kind{
			Type: namespace + "/" + name, Dialect: dialect, Hidden: row.hidden,
			Put: put, Patch: patch, Delete: remove, Render: row.view, Removed: row.removed, Actions: row.actions,
		}
		if row.parentOnly {
			kind.Put, kind.Patch, kind.Delete = cloud.Unsupported, cloud.Unsupported, cloud.Unsupported
		}
		c.Register(kind)
	}
	registerInstanceInterfaces(c)
}

// view adds what is derived: inline children and back-references.
func (row *row) view(r *cloud.Resource, view doc.Object) {
	properties := view.Ensure("properties")
	if r == r.Root() {
		properties["resourceGuid"] = r.GUID("resource")
	}
	for _, collection := range row.inline {
		properties[collection] = views(r.Children(collection))
	}
	for member, types := range row.backReferences {
		var references []any
		for _, user := range r.ReferrersOfType(types...) {
			references = append(references, doc.Ref(backReference(r, user)))
		}
		if len(references) > 0 && strings.HasSuffix(member, "s") {
			properties[member] = references
		} else if len(references) > 0 {
			properties[member] = references[0]
		}
	}
	if row.render != nil {
		row.render(r, view)
	}
}

// backReference is user's ID. A subnet spells its group in capitals (recorded),
// which catches clients that compare IDs by case.
func backReference(r, user *cloud.Resource) string {
	if r.Type != "virtualNetworks/subnets" || user.Type != "networkInterfaces/ipConfigurations" {
		return user.ID
	}
	return strings.Replace(user.ID, "/resourceGroups/"+user.Group, "/resourceGroups/"+strings.ToUpper(user.Group), 1)
}

func views(resources []*cloud.Resource) []any {
	list := make([]any, len(resources))
	for i, r := range resources {
		list[i] = r.View()
	}
	return list
}
