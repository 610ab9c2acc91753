package realazure

import (
	"context"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/azsim/azsim/internal/certificate"
)

// Credentials returns the names of the ways to log in.
func Credentials() []string {
	return []string{"secret", "certificate", "workload-identity", "cli", "managed-identity"}
}

// keyVariables holds the variable that each kind of service principal needs.
var keyVariables = map[string]string{
	"secret":            "AZURE_CLIENT_SECRET",
	"certificate":       "AZURE_CLIENT_CERTIFICATE_PATH",
	"workload-identity": "AZURE_FEDERATED_TOKEN_FILE",
}

// credentialKind is not DefaultAzureCredential's choice, which falls through to
// whatever identity the machine happens to have.
func (s *Subscription) credentialKind() string {
	if s.config.Credential != "" {
		return s.config.Credential
	}
	for _, kind := range Credentials() {
		if name, ok := keyVariables[kind]; ok && s.variable(name) != "" {
			return kind
		}
	}
	return "cli"
}

func (s *Subscription) chooseCredential() (err error) {
	kind, tenant, client := s.credentialKind(), s.variable("AZURE_TENANT_ID"), s.variable("AZURE_CLIENT_ID")
	key := s.variable(keyVariables[kind])
	if name, ok := keyVariables[kind]; ok && (key == "" || tenant == "" || client == "") {
		return fmt.Errorf("the %s credential needs AZURE_TENANT_ID, AZURE_CLIENT_ID and %s", kind, name)
	}
	options := s.clientOptions()
	// Discovery asks the public cloud to vouch for an authority, and it knows only its own.
	private := !slices.ContainsFunc(knownClouds, func(c cloud.Configuration) bool {
		return c.ActiveDirectoryAuthorityHost == s.cloud.ActiveDirectoryAuthorityHost
	})
	switch kind {
	case "secret":
		s.login = "the secret of client " + client
		s.credential, err = azidentity.NewClientSecretCredential(tenant, client, key,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: private})
	case "certificate":
		chain, privateKey, readErr := readCertificate(key, s.variable("AZURE_CLIENT_CERTIFICATE_PASSWORD"))
		if readErr != nil {
			return fmt.Errorf("AZURE_CLIENT_CERTIFICATE_PATH: %w", readErr)
		}
		s.login = "the certificate of client " + client
		s.credential, err = azidentity.NewClientCertificateCredential(tenant, client, chain, privateKey,
			&azidentity.ClientCertificateCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: private})
	case "workload-identity":
		s.login = "the federated token of client " + client
		s.credential, err = azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: options, DisableInstanceDiscovery: private, TenantID: tenant, ClientID: client, TokenFilePath: key,
		})
	case "cli":
		s.login = "the Azure CLI's login"
		s.credential, err = azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{Subscription: s.config.Subscription})
		s.credential = &cachedCredential{next: s.credential}
	case "managed-identity":
		identity := &azidentity.ManagedIdentityCredentialOptions{}
		if client != "" {
			identity.ID = azidentity.ClientID(client)
		}
		s.login = "this machine's managed identity"
		s.credential, err = azidentity.NewManagedIdentityCredential(identity)
	default:
		return fmt.Errorf("unknown credential %q; choose %s", kind, strings.Join(Credentials(), ", "))
	}
	return err
}

// readCertificate reads a PEM or PKCS#12 file.
func readCertificate(path, password string) ([]*x509.Certificate, crypto.PrivateKey, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	chain, key, err := certificate.Parse(data, password)
	switch {
	case errors.Is(err, certificate.ErrPassword):
		return nil, nil, fmt.Errorf("AZURE_CLIENT_CERTIFICATE_PASSWORD is not the password of %s", path)
	case err != nil:
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return chain, key, nil
}

// cachedCredential keeps tokens. Each SDK client asks for its own, and the CLI
// takes a second or so to give one.
type cachedCredential struct {
	next   azcore.TokenCredential
	mutex  sync.Mutex
	scopes []string
	token  azcore.AccessToken
}

func (c *cachedCredential) GetToken(ctx context.Context, request policy.TokenRequestOptions) (azcore.AccessToken, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if request.Claims != "" || !slices.Equal(c.scopes, request.Scopes) || time.Until(c.token.ExpiresOn) < 5*time.Minute {
		token, err := c.next.GetToken(ctx, request)
		if err != nil {
			return token, err
		}
		c.scopes, c.token = request.Scopes, token
	}
	return c.token, nil
}
