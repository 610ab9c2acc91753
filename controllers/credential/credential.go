// Package credential is how the bundled controllers obtain Azure credentials.
// They never build one themselves, so their caller decides where logins go.
package credential

import "github.com/Azure/azure-sdk-for-go/sdk/azcore"

// Identity is a principal, as an AzureClusterIdentity and its Secret describe it.
type Identity struct {
	Type string // such as "WorkloadIdentity" or "ServicePrincipal"
	// TenantID is the Microsoft Entra tenant to log in to.
	TenantID string
	// ClientID is the ID of the application or managed identity.
	ClientID string
	Secret   string // a password or certificate; empty for types that need none
}

// Factory returns the credential of an identity. Controllers call it once for
// each distinct identity, and keep the result.
type Factory func(Identity) (azcore.TokenCredential, error)

// Fixed returns a Factory that gives every identity the same credential.
func Fixed(credential azcore.TokenCredential) Factory {
	return func(Identity) (azcore.TokenCredential, error) { return credential, nil }
}
