package autoscaler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/azsim/azsim/internal/certificate"
)

var clouds = map[string]cloud.Configuration{
	"":                       cloud.AzurePublic,
	"azurepubliccloud":       cloud.AzurePublic,
	"azurechinacloud":        cloud.AzureChina,
	"azureusgovernmentcloud": cloud.AzureGovernment,
}

// login chooses a credential in upstream's order: an identity of the
// platform, a secret, a certificate.
func login(config Config, options Options, transport azcore.ClientOptions) (azcore.TokenCredential, error) {
	readFile := options.ReadFile
	if readFile == nil {
		readFile = os.ReadFile
	}
	platform := config.UseManagedIdentity || config.UseWorkloadIdentity
	federated := config.UseWorkloadIdentity && config.FederatedTokenFile != ""
	if !federated && (platform || config.ClientSecret+config.ClientCertPath == "") {
		if options.Credential == nil {
			return nil, errors.New("no way to log in: set aadClientSecret, aadClientCertPath or aadFederatedTokenFile, or pass a credential")
		}
		return options.Credential, nil
	}
	if config.TenantID == "" || config.ClientID == "" {
		return nil, errors.New("logging in needs tenantId and aadClientId")
	}

	// Instance discovery would ask the public cloud about an authority that the caller chose.
	switch {
	case federated:
		token := func(context.Context) (string, error) {
			data, err := readFile(config.FederatedTokenFile)
			return string(bytes.TrimSpace(data)), err
		}
		return azidentity.NewClientAssertionCredential(config.TenantID, config.ClientID, token,
			&azidentity.ClientAssertionCredentialOptions{ClientOptions: transport, DisableInstanceDiscovery: true})
	case config.ClientSecret != "":
		return azidentity.NewClientSecretCredential(config.TenantID, config.ClientID, config.ClientSecret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: transport, DisableInstanceDiscovery: true})
	}
	data, err := readFile(config.ClientCertPath)
	if err != nil {
		return nil, fmt.Errorf("aadClientCertPath: %w", err)
	}
	chain, key, err := certificate.Parse(data, config.ClientCertPassword)
	if err != nil {
		return nil, fmt.Errorf("certificate %s: %w", config.ClientCertPath, err)
	}
	return azidentity.NewClientCertificateCredential(config.TenantID, config.ClientID, chain, key,
		&azidentity.ClientCertificateCredentialOptions{ClientOptions: transport, DisableInstanceDiscovery: true})
}

// serialCredential lets one caller at a time into a credential. azidentity
// holds a mutex while it logs in, and a wait for a mutex stops a virtual clock.
type serialCredential struct {
	lock       lock
	credential azcore.TokenCredential
}

func (c serialCredential) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	if err := c.lock.take(ctx); err != nil {
		return azcore.AccessToken{}, err
	}
	defer c.lock.release()
	return c.credential.GetToken(ctx, options)
}
