package login

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Metadata answers /metadata/endpoints: with one object before api-version
// 2019-05-01, as the Azure CLI wants, and with an array from then on.
func Metadata(base, apiVersion string) *cloud.Response {
	describe := func(name, loginEndpoint string) doc.Object {
		return doc.Object{
			"name": name, "resourceManager": base + "/", "graphEndpoint": base + "/", "graph": base + "/", "graphAudience": base + "/",
			"microsoftGraphResourceId": base + "/", "galleryEndpoint": base + "/", "portalEndpoint": base + "/", "portal": base + "/",
			"suffixes": doc.Object{
				"storage": "core.windows.net.invalid", "keyVaultDns": "vault.azure.net.invalid", "acrLoginServer": "azurecr.io.invalid",
			},
			"authentication": doc.Object{
				"loginEndpoint": loginEndpoint, "audiences": []any{base + "/"}, "tenant": "common", "identityProvider": "AAD",
			},
		}
	}
	if apiVersion < "2019-05-01" || apiVersion >= "2022-09-01" { // which went back to one object
		return cloud.OK(describe("AzureCloud", base+"/adfs"))
	}
	// A client that finds no entry with its cloud's name silently uses real Azure, so every name is here.
	var clouds [][]byte
	for _, name := range []string{
		"AzureCloud", "AzurePublicCloud", "AzureStackCloud", "AzureChinaCloud", "AzureUSGovernment", "AzureUSGovernmentCloud",
	} {
		clouds = append(clouds, []byte(","), describe(name, base).JSON())
	}
	return &cloud.Response{Status: http.StatusOK, Body: slices.Concat([]byte("["), slices.Concat(clouds[1:]...), []byte("]"))}
}

// Configuration answers a tenant's OpenID discovery.
func Configuration(base, tenant string) *cloud.Response {
	issuer, endpoints := base+"/"+tenant+"/v2.0", base+"/"+tenant+"/oauth2/v2.0"
	if tenant == "adfs" {
		issuer, endpoints = base+"/adfs", base+"/adfs/oauth2"
	}
	return cloud.OK(doc.Object{
		"issuer": issuer, "authorization_endpoint": endpoints + "/authorize", "token_endpoint": endpoints + "/token",
		// MSAL for JavaScript insists on these two, and fetches neither.
		"jwks_uri": endpoints + "/keys", "end_session_endpoint": endpoints + "/logout",
		"token_endpoint_auth_methods_supported": []any{"client_secret_post", "private_key_jwt"},
	})
}

// Instance vouches for an authority, as login.microsoftonline.com does.
func Instance(base string, query url.Values) *cloud.Response {
	authority, _, found := strings.Cut(query.Get("authorization_endpoint"), "/oauth2/")
	if !found {
		authority = base + "/common"
	}
	return cloud.OK(doc.Object{
		"tenant_discovery_endpoint": authority + "/v2.0/.well-known/openid-configuration", "api-version": "1.1", "metadata": []any{},
	})
}

// Token answers the client credentials grant. Any secret will do unless the
// client's is known, and so will any assertion, whether from a certificate or a
// federated issuer. The client ID becomes the principal.
func (a *Authority) Token(body []byte) *cloud.Response {
	form, err := url.ParseQuery(string(body))
	switch {
	case err != nil || !form.Has("grant_type"):
		return refusal(http.StatusBadRequest, "invalid_request",
			"AADSTS900144: The request body must contain the following parameter: 'grant_type'.")
	case form.Get("grant_type") != "client_credentials":
		return refusal(http.StatusBadRequest, "unsupported_grant_type",
			"AADSTS70003: The app requested an unsupported grant type. fakearm offers client_credentials.")
	case form.Get("client_id") == "":
		return refusal(http.StatusBadRequest, "invalid_request",
			"AADSTS900144: The request body must contain the following parameter: 'client_id'.")
	case form.Get("client_secret") == "" && form.Get("client_assertion") == "":
		return refusal(http.StatusUnauthorized, "invalid_client",
			"AADSTS7000218: The request body must contain the following parameter: 'client_assertion' or 'client_secret'.")
	}
	if secret, known := a.secrets.Load(form.Get("client_id")); known && form.Has("client_secret") && form.Get("client_secret") != secret {
		return refusal(http.StatusUnauthorized, "invalid_client", "AADSTS7000215: Invalid client secret provided.")
	}
	expires, seconds := a.now().Add(Lifetime), int(Lifetime.Seconds())-1
	token := doc.Object{
		"token_type": "Bearer", "access_token": a.Issue(form.Get("client_id"), expires), "expires_in": seconds, "ext_expires_in": seconds,
		"resource": cmp.Or(form.Get("resource"), strings.TrimSuffix(form.Get("scope"), "/.default")),
	}
	if form.Has("resource") { // a client of the first version, such as adal, goes by these
		token["expires_on"], token["not_before"] = strconv.FormatInt(expires.Unix(), 10), strconv.FormatInt(a.now().Unix(), 10)
	}
	return cloud.OK(token)
}

func refusal(status int, code, description string) *cloud.Response {
	return &cloud.Response{Status: status, ErrorCode: code, Body: doc.Object{"error": code, "error_description": description}.JSON()}
}
