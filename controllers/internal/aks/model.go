package aks

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/netip"
	"strings"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/passed"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// These types are the parts of Microsoft.ContainerService's models that the
// provider uses. That service's SDK module is not a dependency.

type clusterModel struct {
	Location   string            `json:"location"`
	Tags       infrav1.Tags      `json:"tags"`
	Identity   managedIdentity   `json:"identity"`
	Properties clusterProperties `json:"properties"`
}

type managedIdentity struct {
	Type string `json:"type"`
}

type clusterProperties struct {
	KubernetesVersion string                     `json:"kubernetesVersion"`
	DNSPrefix         string                     `json:"dnsPrefix"`
	NodeResourceGroup string                     `json:"nodeResourceGroup"`
	EnableRBAC        bool                       `json:"enableRBAC"`
	Network           networkProfile             `json:"networkProfile"`
	Linux             linuxProfile               `json:"linuxProfile,omitzero"`
	OIDCIssuer        *infrav1.OIDCIssuerProfile `json:"oidcIssuerProfile,omitempty"`
	Pools             []json.RawMessage          `json:"agentPoolProfiles"`

	// AKS fills in the rest.
	FQDN           string `json:"fqdn,omitempty"`
	PrivateFQDN    string `json:"privateFQDN,omitempty"`
	CurrentVersion string `json:"currentKubernetesVersion,omitempty"`
}

type networkProfile struct {
	Plugin       string `json:"networkPlugin"`
	PodCIDR      string `json:"podCidr,omitempty"`
	ServiceCIDR  string `json:"serviceCidr,omitempty"`
	DNSServiceIP string `json:"dnsServiceIP,omitempty"`
}

type linuxProfile struct {
	AdminUsername string `json:"adminUsername"`
	SSH           struct {
		PublicKeys []publicKey `json:"publicKeys"`
	} `json:"ssh"`
}

type publicKey struct {
	KeyData string `json:"keyData"`
}

type poolModel struct {
	Properties json.RawMessage `json:"properties"`
}

type poolProperties struct {
	Name         string       `json:"name,omitempty"` // only inside the cluster's document
	Type         string       `json:"type"`
	Mode         string       `json:"mode"`
	VMSize       string       `json:"vmSize"`
	OSType       string       `json:"osType"`
	OSDiskSizeGB *int32       `json:"osDiskSizeGB,omitempty"`
	Version      string       `json:"orchestratorVersion,omitempty"`
	SubnetID     string       `json:"vnetSubnetID"`
	Zones        []string     `json:"availabilityZones,omitempty"`
	Priority     string       `json:"scaleSetPriority,omitempty"`
	Tags         infrav1.Tags `json:"tags"`
	Count        *int32       `json:"count,omitempty"`
	AutoScaling  bool         `json:"enableAutoScaling"`
	MinCount     *int32       `json:"minCount,omitempty"`
	MaxCount     *int32       `json:"maxCount,omitempty"`
}

// clusterResource names the AKS cluster of a control plane. It has no model yet.
func clusterResource(plane *infrav1.AzureManagedControlPlane) asoclient.Resource {
	return asoclient.Resource{
		Kind: asokind.ManagedCluster, Name: plane.Name, OwnerID: azure.GroupID(plane.Spec.SubscriptionID, plane.Spec.ResourceGroupName),
	}
}

func clusterID(plane *infrav1.AzureManagedControlPlane) string {
	return clusterResource(plane).OwnerID + "/" + asokind.ManagedCluster.Path + "/" + plane.Name
}

func vnetID(plane *infrav1.AzureManagedControlPlane) string {
	vnet := plane.Spec.VirtualNetwork
	return azure.NetworkID(azure.GroupID(plane.Spec.SubscriptionID, vnet.ResourceGroup), "virtualNetworks", vnet.Name)
}

func newClusterModel(
	cluster *clusterv1.Cluster, plane *infrav1.AzureManagedControlPlane, pools []json.RawMessage,
) (json.RawMessage, error) {
	spec := plane.Spec
	model := clusterModel{
		Location: spec.Location,
		Tags:     azure.OwnedTags(cluster.Name, plane.Name, commonRole, spec.AdditionalTags),
		Identity: managedIdentity{Type: "SystemAssigned"},
		Properties: clusterProperties{
			KubernetesVersion: strings.TrimPrefix(spec.Version, "v"),
			DNSPrefix:         spec.DNSPrefix,
			NodeResourceGroup: spec.NodeResourceGroupName,
			EnableRBAC:        true,
			OIDCIssuer:        spec.OIDCIssuerProfile,
			Pools:             pools,
		},
	}
	key, err := base64.StdEncoding.DecodeString(ptr.Deref(spec.SSHPublicKey, ""))
	if err != nil {
		return nil, requeue.Never("spec.sshPublicKey is not in base64")
	}
	if linux := &model.Properties.Linux; len(key) > 0 {
		linux.AdminUsername, linux.SSH.PublicKeys = "azureuser", []publicKey{{string(key)}}
	}
	if model.Properties.Network, err = newNetworkProfile(spec.NetworkPlugin, cluster.Spec.ClusterNetwork); err != nil {
		return nil, err
	}
	return passed.Merged(model, passed.ManagedCluster, spec.Source)
}

func newNetworkProfile(plugin string, network clusterv1.ClusterNetwork) (networkProfile, error) {
	profile := networkProfile{Plugin: plugin}
	if pods := network.Pods.CIDRBlocks; len(pods) > 0 {
		profile.PodCIDR = pods[0]
	}
	if len(network.Services.CIDRBlocks) == 0 {
		return profile, nil
	}
	services, err := netip.ParsePrefix(network.Services.CIDRBlocks[0])
	if err != nil {
		return profile, requeue.Never("the Cluster's service range: %w", err)
	}
	// By convention, cluster DNS has the tenth address.
	dns := services.Masked().Addr()
	for range 10 {
		dns = dns.Next()
	}
	profile.ServiceCIDR, profile.DNSServiceIP = services.String(), dns.String()
	return profile, nil
}

func newPoolProperties(
	plane *infrav1.AzureManagedControlPlane, owner *clusterv1.MachinePool, pool *infrav1.AzureManagedMachinePool,
) poolProperties {
	spec := pool.Spec
	properties := poolProperties{
		Type: "VirtualMachineScaleSets", Mode: spec.Mode, VMSize: spec.SKU, OSType: spec.OSType, OSDiskSizeGB: spec.OSDiskSizeGB,
		Zones: spec.AvailabilityZones, Priority: spec.ScaleSetPriority, Tags: infrav1.Tags{},
		Version:  strings.TrimPrefix(owner.Spec.Template.Spec.Version, "v"),
		SubnetID: vnetID(plane) + "/subnets/" + cmp.Or(spec.SubnetName, plane.Spec.VirtualNetwork.Subnet.Name),
		Count:    new(ptr.Deref(owner.Spec.Replicas, 1)),
	}
	maps.Copy(properties.Tags, spec.AdditionalTags) // never left out, since AKS would then keep the old ones
	if scaling := spec.Scaling; scaling != nil {
		properties.AutoScaling, properties.MinCount, properties.MaxCount = true, scaling.MinSize, scaling.MaxSize
		count := max(*properties.Count, ptr.Deref(scaling.MinSize, 0))
		properties.Count = new(min(count, ptr.Deref(scaling.MaxSize, count)))
	}
	return properties
}
