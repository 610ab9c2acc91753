package machine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/compute"
	"github.com/azsim/azsim/controllers/internal/passed"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

func (m *machine) addAddress(kind corev1.NodeAddressType, address *string) {
	if address == nil {
		return
	}
	if entry := (corev1.NodeAddress{Type: kind, Address: *address}); !slices.Contains(m.object.Status.Addresses, entry) {
		m.object.Status.Addresses = append(m.object.Status.Addresses, entry)
	}
}

func (m *machine) publicIP() async.Resource[armnetwork.PublicIPAddress] {
	return m.PublicIP(infrav1.PublicIP{Name: "pip-" + m.name})
}

func (m *machine) reconcilePublicIP(ctx context.Context) error {
	address, err := async.Ensure(ctx, m.Ops, m.publicIP())
	if err == nil && address.Properties != nil {
		m.addAddress(corev1.NodeExternalIP, address.Properties.IPAddress)
	}
	return err
}

func (m *machine) deletePublicIP(ctx context.Context) error {
	return m.Ops.Remove(ctx, m.publicIP().Target, false)
}

// hasNATRule reports whether the API server's load balancer forwards SSH to the machine.
func (m *machine) hasNATRule() bool {
	return m.role == infrav1.SubnetControlPlane && m.APIServerIs(infrav1.Public)
}

func (m *machine) balancerID() string {
	return m.NetworkID("loadBalancers", m.Network.APIServerLB.Name)
}

func (m *machine) natRule() async.Target {
	return async.Target{Service: "inboundnatrules", ID: m.balancerID() + "/inboundNatRules/" + m.name}
}

func (m *machine) reconcileNATRule(ctx context.Context) error {
	_, err := async.Ensure(ctx, m.Ops, async.Resource[armnetwork.InboundNatRule]{
		Target: m.natRule(),
		Create: func() (*armnetwork.InboundNatRule, error) {
			rules, err := azure.List[armnetwork.InboundNatRule](ctx, m.ARM, m.balancerID()+"/inboundNatRules", nil)
			if slices.ContainsFunc(rules, func(r armnetwork.InboundNatRule) bool { return ptr.Deref(r.Name, "") == m.name }) {
				// The read that missed it was stale. Another PUT would move it to the next free port.
				return nil, requeue.After(m.Ops.Requeue, "inbound NAT rule %s cannot be read yet", m.name)
			}
			frontend := m.balancerID() + "/frontendIPConfigurations/" + m.APIServerLBs()[0].FrontendIPs[0].Name
			return &armnetwork.InboundNatRule{Properties: &armnetwork.InboundNatRulePropertiesFormat{
				Protocol: new(armnetwork.TransportProtocolTCP), FrontendPort: new(freePort(rules)), BackendPort: new(int32(22)),
				FrontendIPConfiguration: &armnetwork.SubResource{ID: &frontend},
			}}, err
		},
		// A rule that has failed is written again as it is, so that it keeps its port.
		Update: func(*armnetwork.InboundNatRule) bool { return false },
	})
	return err
}

// freePort returns the first of 22, 2201, 2202 and so on that no rule uses.
func freePort(rules []armnetwork.InboundNatRule) int32 {
	port := int32(22)
	for slices.ContainsFunc(rules, func(r armnetwork.InboundNatRule) bool {
		return r.Properties != nil && ptr.Deref(r.Properties.FrontendPort, 0) == port
	}) {
		port = max(port+1, 2201)
	}
	return port
}

func (m *machine) deleteNATRule(ctx context.Context) error {
	return m.Ops.Delete(ctx, m.natRule(), false)
}

// interfaces returns the machine's network interfaces, the primary one first.
func (m *machine) interfaces(ctx context.Context) []async.Resource[armnetwork.Interface] {
	specs := compute.Interfaces(&m.spec.VirtualMachine)
	resources := make([]async.Resource[armnetwork.Interface], len(specs))
	for i, spec := range specs {
		name := m.name + "-nic"
		if len(specs) > 1 {
			name += "-" + strconv.Itoa(i)
		}
		tags := m.Tags(name, "", m.spec.AdditionalTags)
		resources[i] = async.Resource[armnetwork.Interface]{
			Target: async.Target{Service: "interfaces", ID: m.NetworkID("networkInterfaces", name)},
			Tags:   tags,
			Create: func() (*armnetwork.Interface, error) { return m.newInterface(ctx, spec, i == 0, tags) },
			Update: func(nic *armnetwork.Interface) bool { return i == 0 && m.reconnect(nic, spec) },
		}
	}
	return resources
}

func (m *machine) newInterface(
	ctx context.Context, spec infrav1.NetworkInterface, primary bool, tags infrav1.Tags,
) (*armnetwork.Interface, error) {
	size, err := compute.CheckSize(ctx, m.Scope, m.AzureCluster.Spec.Location, m.spec.VMSize)
	if err != nil {
		return nil, err
	}
	subnet, err := m.Subnet(spec.SubnetName, m.role)
	if err != nil {
		return nil, err
	}
	var configs []*armnetwork.InterfaceIPConfiguration
	add := func(name string, version armnetwork.IPVersion) {
		configs = append(configs, &armnetwork.InterfaceIPConfiguration{Name: &name,
			Properties: &armnetwork.InterfaceIPConfigurationPropertiesFormat{
				Primary: new(len(configs) == 0), Subnet: &armnetwork.Subnet{ID: new(m.SubnetID(subnet.Name))},
				PrivateIPAddressVersion: &version, PrivateIPAllocationMethod: new(armnetwork.IPAllocationMethodDynamic),
			}})
	}
	add("pipConfig", armnetwork.IPVersionIPv4)
	for i := int32(1); i < spec.PrivateIPConfigs; i++ {
		add(fmt.Sprintf("ipConfig%d", i), armnetwork.IPVersionIPv4)
	}
	if subnet.HasIPv6() {
		add("ipConfigv6", armnetwork.IPVersionIPv6)
	}
	if primary {
		m.connect(configs[0].Properties, subnet)
	}
	nic := &armnetwork.Interface{
		Location: &m.AzureCluster.Spec.Location, ExtendedLocation: m.EdgeZone(), Tags: azure.ModelTags(tags),
		Properties: &armnetwork.InterfacePropertiesFormat{
			IPConfigurations: configs, EnableIPForwarding: &m.spec.EnableIPForwarding,
			EnableAcceleratedNetworking: new(ptr.Deref(spec.AcceleratedNetworking, size.AcceleratedNetworking)),
		},
	}
	passed.MachineInterface.Into(nic.Properties, m.spec.Source)
	return nic, nil
}

// connect attaches the machine's first address to its load balancers and public address.
func (m *machine) connect(config *armnetwork.InterfaceIPConfigurationPropertiesFormat, subnet infrav1.Subnet) {
	if m.spec.AllocatePublicIP {
		config.PublicIPAddress = &armnetwork.PublicIPAddress{ID: new(m.publicIP().ID)}
		if m.role == infrav1.SubnetNode {
			return // it needs no load balancer to reach out
		}
	}
	for _, pool := range m.BackendPools(m.role, subnet) {
		config.LoadBalancerBackendAddressPools = append(config.LoadBalancerBackendAddressPools, &armnetwork.BackendAddressPool{ID: &pool})
	}
	if m.hasNATRule() {
		config.LoadBalancerInboundNatRules = []*armnetwork.InboundNatRule{{ID: new(m.natRule().ID)}}
	}
}

// reconnect restores what an interface has lost with a load balancer that was deleted, and reports whether it did.
func (m *machine) reconnect(nic *armnetwork.Interface, spec infrav1.NetworkInterface) (changed bool) {
	subnet, err := m.Subnet(spec.SubnetName, m.role)
	if err != nil || nic.Properties == nil || len(nic.Properties.IPConfigurations) == 0 {
		return false // there is no telling what it should have
	}
	actual, wanted := nic.Properties.IPConfigurations[0].Properties, &armnetwork.InterfaceIPConfigurationPropertiesFormat{}
	m.connect(wanted, subnet)
	for _, pool := range wanted.LoadBalancerBackendAddressPools {
		isPool := func(joined *armnetwork.BackendAddressPool) bool {
			return strings.EqualFold(ptr.Deref(joined.ID, ""), *pool.ID)
		}
		if !slices.ContainsFunc(actual.LoadBalancerBackendAddressPools, isPool) {
			actual.LoadBalancerBackendAddressPools, changed = append(actual.LoadBalancerBackendAddressPools, pool), true
		}
	}
	if len(actual.LoadBalancerInboundNatRules) < len(wanted.LoadBalancerInboundNatRules) {
		actual.LoadBalancerInboundNatRules, changed = wanted.LoadBalancerInboundNatRules, true
	}
	return changed
}

func (m *machine) reconcileInterfaces(ctx context.Context) error {
	return requeue.Each(m.interfaces(ctx), func(resource async.Resource[armnetwork.Interface]) error {
		nic, err := async.Ensure(ctx, m.Ops, resource)
		if err != nil || nic.Properties == nil {
			return err
		}
		m.addAddress(corev1.NodeInternalDNS, &m.name)
		for _, config := range nic.Properties.IPConfigurations {
			if config.Properties != nil {
				m.addAddress(corev1.NodeInternalIP, config.Properties.PrivateIPAddress)
			}
		}
		return nil
	})
}

func (m *machine) deleteInterfaces(ctx context.Context) error {
	return requeue.Each(m.interfaces(ctx), func(nic async.Resource[armnetwork.Interface]) error {
		return m.Ops.Remove(ctx, nic.Target, false)
	})
}
