package v1beta1

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Azure would refuse a name that is too long at every try, so it is refused here.
// Most names are defaults that grow with the object's own name.

var namePath = field.NewPath("metadata", "name")

// maxNetworkName is the limit of most Microsoft.Network types.
const maxNetworkName = 80

func (p *problems) fits(path *field.Path, name, what string, limit int) {
	length := utf8.RuneCountInString(name)
	p.check(length <= limit, path, name, fmt.Sprintf("has %d characters, and Azure allows %d in the name of %s", length, limit, what))
}

func (p *problems) clusterNames(o *AzureCluster) {
	path, network := specPath.Child("networkSpec"), &o.Spec.NetworkSpec
	p.fits(specPath.Child("resourceGroup"), o.Spec.ResourceGroup, "a resource group", 90)
	p.fits(path.Child("vnet", "name"), network.Vnet.Name, "a virtual network", 64)
	for i, subnet := range network.Subnets {
		at := path.Child("subnets").Index(i)
		p.fits(at.Child("name"), subnet.Name, "a subnet", maxNetworkName)
		p.fits(at.Child("securityGroup", "name"), subnet.SecurityGroup.Name, "a security group", maxNetworkName)
		p.fits(at.Child("routeTable", "name"), subnet.RouteTable.Name, "a route table", maxNetworkName)
		p.fits(at.Child("natGateway", "name"), subnet.NatGateway.Name, "a NAT gateway", maxNetworkName)
		p.addressNames(at.Child("natGateway", "ip"), subnet.NatGateway.IP)
	}
	p.balancerNames(path.Child("apiServerLB"), network.APIServerLB)
	p.balancerNames(path.Child("nodeOutboundLB"), network.NodeOutboundLB)
	p.balancerNames(path.Child("controlPlaneOutboundLB"), network.ControlPlaneOutboundLB)
	if bastion, at := o.Spec.BastionSpec.AzureBastion, specPath.Child("bastionSpec", "azureBastion"); bastion != nil {
		p.fits(at.Child("name"), bastion.Name, "a bastion host", maxNetworkName)
		p.addressNames(at.Child("publicIP"), bastion.PublicIP)
	}
}

func (p *problems) balancerNames(path *field.Path, lb *LoadBalancer) {
	if lb == nil {
		return
	}
	p.fits(path.Child("name"), lb.Name, "a load balancer", maxNetworkName)
	for i, frontend := range lb.FrontendIPs {
		if frontend.PublicIP != nil {
			p.addressNames(path.Child("frontendIPs").Index(i).Child("publicIP"), *frontend.PublicIP)
		}
	}
}

func (p *problems) addressNames(path *field.Path, ip PublicIP) {
	label, _, _ := strings.Cut(ip.DNSName, ".")
	p.fits(path.Child("name"), ip.Name, "a public address", maxNetworkName)
	p.fits(path.Child("dnsName"), label, "a DNS label", 63)
}

func (p *problems) scaleSetName(o *AzureMachinePool) {
	switch {
	case o.Spec.Template.OSDisk.OSType == Windows: // its name is shortened
	case o.Spec.OrchestrationMode == Flexible:
		p.fits(namePath, o.Name, "a flexible scale set", 44)
	default: // each computer's name adds six characters, and may have 64
		p.fits(namePath, o.Name, "a scale set whose computers are named after it", 58)
	}
}

func (p *problems) managedClusterNames(o *AzureManagedControlPlane) {
	p.fits(namePath, o.Name, "an AKS cluster", 63)
	p.fits(specPath.Child("dnsPrefix"), o.Spec.DNSPrefix, "a DNS prefix", 54)
	p.fits(specPath.Child("resourceGroupName"), o.Spec.ResourceGroupName, "a resource group", 90)
	p.fits(specPath.Child("nodeResourceGroupName"), o.Spec.NodeResourceGroupName, "a node resource group", 80)
	p.fits(specPath.Child("virtualNetwork", "name"), o.Spec.VirtualNetwork.Name, "a virtual network", 64)
}

var agentPoolName = regexp.MustCompile(`^[a-z][a-z0-9]*$`)

func (p *problems) agentPoolName(o *AzureManagedMachinePool) {
	path, name := specPath.Child("name"), o.Spec.Name
	switch {
	case !agentPoolName.MatchString(name):
		p.check(false, path, name, "the name of an agent pool is a lower-case letter, then lower-case letters and digits")
	case o.Spec.OSType == Windows:
		p.fits(path, name, "a Windows agent pool", 6)
	default:
		p.fits(path, name, "an agent pool", 12)
	}
}
