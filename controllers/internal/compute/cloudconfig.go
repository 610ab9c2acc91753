package compute

import (
	"context"
	"encoding/json"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/infra"
)

// cloudConfig is the azure.json that the cloud provider reads on each machine.
type cloudConfig struct {
	Cloud                       string `json:"cloud"`
	TenantID                    string `json:"tenantId"`
	SubscriptionID              string `json:"subscriptionId"`
	ClientID                    string `json:"aadClientId,omitempty"`
	ClientSecret                string `json:"aadClientSecret,omitempty"`
	UseManagedIdentityExtension bool   `json:"useManagedIdentityExtension"`
	UserAssignedIdentityID      string `json:"userAssignedIdentityID,omitempty"`
	ResourceGroup               string `json:"resourceGroup"`
	Location                    string `json:"location"`
	ExtendedLocationType        string `json:"extendedLocationType,omitempty"`
	ExtendedLocationName        string `json:"extendedLocationName,omitempty"`
	VMType                      string `json:"vmType"`
	VnetName                    string `json:"vnetName"`
	VnetResourceGroup           string `json:"vnetResourceGroup"`
	SubnetName                  string `json:"subnetName"`
	SecurityGroupName           string `json:"securityGroupName"`
	RouteTableName              string `json:"routeTableName"`
	LoadBalancerSKU             string `json:"loadBalancerSku"`
	UseInstanceMetadata         bool   `json:"useInstanceMetadata"`
}

// WriteCloudConfig writes the Secret NAME-azure-json of the pass's object, which bootstrap configs refer to.
func WriteCloudConfig(ctx context.Context, s *infra.Scope, identity *infrav1.ManagedIdentity) error {
	spec, subnet := &s.AzureCluster.Spec, s.Network.SubnetsFor(infrav1.SubnetNode)[0]
	config := cloudConfig{
		Cloud: "AzurePublicCloud", TenantID: s.Identity.TenantID, SubscriptionID: spec.SubscriptionID,
		ResourceGroup: spec.ResourceGroup, Location: spec.Location, VMType: "vmss",
		VnetName: s.Network.Vnet.Name, VnetResourceGroup: s.Network.Vnet.ResourceGroup, SubnetName: subnet.Name,
		SecurityGroupName: subnet.SecurityGroup.Name, RouteTableName: subnet.RouteTable.Name,
		LoadBalancerSKU: "Standard", UseInstanceMetadata: true,
	}
	if edge := spec.ExtendedLocation; edge != nil {
		config.ExtendedLocationType, config.ExtendedLocationName = edge.Type, edge.Name
	}
	switch {
	case identity.Identity == infrav1.SystemAssigned:
		config.UseManagedIdentityExtension = true
	case identity.Identity == infrav1.UserAssigned && len(identity.UserAssignedIdentities) > 0:
		config.UseManagedIdentityExtension = true
		config.UserAssignedIdentityID = azure.ResourceID(identity.UserAssignedIdentities[0].ProviderID)
	default:
		config.ClientID, config.ClientSecret = s.Identity.ClientID, s.Identity.Secret
	}
	data, err := json.MarshalIndent(config, "", "    ")
	if err != nil {
		return err
	}
	return s.WriteSecret(ctx, s.Object.GetName()+"-azure-json", map[string][]byte{
		"control-plane-azure.json": data, "worker-node-azure.json": data, "azure.json": data,
	})
}
