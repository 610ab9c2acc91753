// Command logins logs in as its environment says, through azidentity's default chain
// and through autorest, and makes a resource group with each token.
package main

import (
	"context"
	"crypto/rsa"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"github.com/Azure/go-autorest/autorest"
	"github.com/Azure/go-autorest/autorest/adal"
)

const resourceManager = "https://management.azure.com/"

var (
	name, _      = os.Hostname()
	subscription = os.Getenv("AZURE_SUBSCRIPTION_ID")
)

func main() {
	groups := must(armresources.NewResourceGroupsClient(subscription, must(azidentity.NewDefaultAzureCredential(nil)), nil))
	client := autorest.Client{Authorizer: autorest.NewBearerAuthorizer(must(autorestToken()))}
	url := resourceManager + "subscriptions/" + subscription + "/resourceGroups/" + name + "-autorest?api-version=2021-04-01"
	for range 2 { // the second time, the first tokens have expired
		must(groups.CreateOrUpdate(context.Background(), name+"-azidentity", armresources.ResourceGroup{Location: new("eastus")}, nil))
		request := must(http.NewRequest(http.MethodPut, url, strings.NewReader(`{"location": "eastus"}`)))
		request.Header.Set("Content-Type", "application/json")
		must(client.Do(request)).Body.Close()
		time.Sleep(2 * time.Hour)
	}
}

func autorestToken() (*adal.ServicePrincipalToken, error) {
	config := *must(adal.NewOAuthConfig("https://login.microsoftonline.com/", os.Getenv("AZURE_TENANT_ID")))
	client := os.Getenv("AZURE_CLIENT_ID")
	if secret := os.Getenv("AZURE_CLIENT_SECRET"); secret != "" {
		return adal.NewServicePrincipalToken(config, client, secret, resourceManager)
	}
	if path := os.Getenv("AZURE_CLIENT_CERTIFICATE_PATH"); path != "" {
		certificates, key, err := azidentity.ParseCertificates(must(os.ReadFile(path)), nil)
		if err != nil {
			return nil, err
		}
		return adal.NewServicePrincipalTokenFromCertificate(config, client, certificates[0], key.(*rsa.PrivateKey), resourceManager)
	}
	if path := os.Getenv("AZURE_FEDERATED_TOKEN_FILE"); path != "" {
		read := func() (string, error) { return string(must(os.ReadFile(path))), nil }
		return adal.NewServicePrincipalTokenFromFederatedTokenCallback(config, client, read, resourceManager)
	}
	return adal.NewServicePrincipalTokenFromManagedIdentity(resourceManager, &adal.ManagedIdentityOptions{ClientID: client})
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
