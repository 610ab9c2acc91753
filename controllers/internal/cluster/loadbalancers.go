package cluster

import (
	"cmp"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
)

const roleAPIServer = "apiserver"

// balancer is a load balancer and what it is for.
type balancer struct {
	infrav1.LoadBalancer
	role string
}

func (c cluster) balancers() []balancer {
	var balancers []balancer
	for _, lb := range c.APIServerLBs() {
		balancers = append(balancers, balancer{lb, roleAPIServer})
	}
	if lb := c.Network.NodeOutboundLB; lb != nil {
		balancers = append(balancers, balancer{*lb, "nodeOutbound"})
	}
	if lb := c.Network.ControlPlaneOutboundLB; lb != nil {
		balancers = append(balancers, balancer{*lb, "controlPlaneOutbound"})
	}
	return balancers
}

func (c cluster) apiServerPort() int32 {
	return cmp.Or(c.Cluster.Spec.ClusterNetwork.APIServerPort, 6443)
}

func (c cluster) apiServerHost() string {
	lb := c.APIServerLBs()[0]
	if lb.Type == infrav1.Internal {
		return apiServerRecord + "." + c.Network.PrivateDNSZoneName
	}
	return lb.FrontendIPs[0].PublicIP.DNSName
}

func (c cluster) loadBalancers() []async.Resource[armnetwork.LoadBalancer] {
	var resources []async.Resource[armnetwork.LoadBalancer]
	for _, lb := range c.balancers() {
		id, tags := c.NetworkID("loadBalancers", lb.Name), c.Tags(lb.Name, lb.role)
		wanted := c.balancerProperties(lb)
		resources = append(resources, async.Resource[armnetwork.LoadBalancer]{
			Target: async.Target{Service: "loadbalancers", ID: id},
			Tags:   tags,
			Create: func() (*armnetwork.LoadBalancer, error) {
				return &armnetwork.LoadBalancer{
					Location: c.location(), ExtendedLocation: c.EdgeZone(), Tags: azure.ModelTags(tags), Properties: wanted,
					SKU: &armnetwork.LoadBalancerSKU{Name: new(armnetwork.LoadBalancerSKUNameStandard)},
				}, nil
			},
			Update: func(actual *armnetwork.LoadBalancer) bool {
				actual.Properties = cmp.Or(actual.Properties, &armnetwork.LoadBalancerPropertiesFormat{})
				return c.syncBalancer(lb.Name, actual.Properties, wanted)
			},
		})
	}
	return resources
}

// syncBalancer brings the provider's parts in line with the spec. The cloud provider's rules for Services stay.
func (c cluster) syncBalancer(name string, actual, wanted *armnetwork.LoadBalancerPropertiesFormat) bool {
	recorded := appliedParts.Names(c.Object)
	return slices.Contains([]bool{
		frontendPart.sync(name, &actual.FrontendIPConfigurations, wanted.FrontendIPConfigurations, recorded),
		backendPoolPart.sync(name, &actual.BackendAddressPools, wanted.BackendAddressPools, recorded),
		outboundRulePart.sync(name, &actual.OutboundRules, wanted.OutboundRules, recorded),
		probePart.sync(name, &actual.Probes, wanted.Probes, recorded),
		balancingRulePart.sync(name, &actual.LoadBalancingRules, wanted.LoadBalancingRules, recorded),
	}, true)
}

func (c cluster) balancerProperties(lb balancer) *armnetwork.LoadBalancerPropertiesFormat {
	id := c.NetworkID("loadBalancers", lb.Name)
	part := func(kind, name string) *armnetwork.SubResource {
		return &armnetwork.SubResource{ID: new(id + "/" + kind + "/" + name)}
	}
	pool := part("backendAddressPools", lb.BackendPool.Name)
	properties := &armnetwork.LoadBalancerPropertiesFormat{
		BackendAddressPools: []*armnetwork.BackendAddressPool{{Name: &lb.BackendPool.Name}},
	}
	var frontends []*armnetwork.SubResource
	for _, frontend := range lb.FrontendIPs {
		properties.FrontendIPConfigurations = append(properties.FrontendIPConfigurations, c.frontend(lb, frontend))
		frontends = append(frontends, part("frontendIPConfigurations", frontend.Name))
	}
	if len(frontends) == 0 {
		return properties
	}
	if lb.Type == infrav1.Public {
		properties.OutboundRules = []*armnetwork.OutboundRule{{Name: new("OutboundNATAllProtocols"),
			Properties: &armnetwork.OutboundRulePropertiesFormat{
				Protocol: new(armnetwork.LoadBalancerOutboundRuleProtocolAll), IdleTimeoutInMinutes: lb.IdleTimeoutInMinutes,
				FrontendIPConfigurations: frontends, BackendAddressPool: pool,
			}}}
	}
	if lb.role == roleAPIServer {
		const probe = "HTTPSProbe"
		port := c.apiServerPort()
		properties.Probes = []*armnetwork.Probe{{Name: new(probe), Properties: &armnetwork.ProbePropertiesFormat{
			Protocol: new(armnetwork.ProbeProtocolHTTPS), Port: &port, RequestPath: new("/readyz"),
			IntervalInSeconds: new(int32(15)), NumberOfProbes: new(int32(4)),
		}}}
		main := infrav1.LoadBalancerPort{Name: "LBRuleHTTPS", Port: port}
		for _, rule := range append([]infrav1.LoadBalancerPort{main}, c.Network.AdditionalAPIServerLBPorts...) {
			properties.LoadBalancingRules = append(properties.LoadBalancingRules, &armnetwork.LoadBalancingRule{
				Name: &rule.Name,
				Properties: &armnetwork.LoadBalancingRulePropertiesFormat{
					Protocol: new(armnetwork.TransportProtocolTCP), FrontendPort: &rule.Port, BackendPort: &rule.Port,
					DisableOutboundSnat: new(true), IdleTimeoutInMinutes: lb.IdleTimeoutInMinutes,
					FrontendIPConfiguration: frontends[0], BackendAddressPool: pool, Probe: part("probes", probe),
				},
			})
		}
	}
	return properties
}

func (c cluster) frontend(lb balancer, frontend infrav1.FrontendIP) *armnetwork.FrontendIPConfiguration {
	properties := &armnetwork.FrontendIPConfigurationPropertiesFormat{}
	config := &armnetwork.FrontendIPConfiguration{Name: &frontend.Name, Properties: properties}
	if lb.Type == infrav1.Public && frontend.PublicIP != nil {
		properties.PublicIPAddress = &armnetwork.PublicIPAddress{ID: new(c.NetworkID("publicIPAddresses", frontend.PublicIP.Name))}
	} else {
		subnets := append(c.Network.SubnetsFor(infrav1.SubnetControlPlane), c.Network.Subnets...)
		properties.Subnet = &armnetwork.Subnet{ID: new(c.SubnetID(subnets[0].Name))}
		if len(lb.AvailabilityZones) > 0 {
			config.Zones = to.SliceOfPtrs(lb.AvailabilityZones...)
		}
		if frontend.PrivateIP != "" {
			properties.PrivateIPAddress, properties.PrivateIPAllocationMethod = &frontend.PrivateIP,
				new(armnetwork.IPAllocationMethodStatic)
		}
	}
	return config
}
