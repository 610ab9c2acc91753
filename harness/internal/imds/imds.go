// Package imds is as much of Azure's instance metadata service as controllers
// use: the tokens of a managed identity, and where the machine is.
package imds

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm"
)

// Host is the address at which every machine in Azure finds the service.
const Host = "169.254.169.254"

// systemIdentity is the client ID of a request that names no identity.
const systemIdentity = "00000000-0000-0000-0000-0000000000c2"

// compute is what every machine is told about itself.
var compute = map[string]string{
	"azEnvironment": "AzurePublicCloud", "location": "eastus", "name": "node", "osType": "Linux",
	"resourceGroupName": "management", "subscriptionId": fakearm.Subscription, "vmSize": "Standard_D2s_v3", "zone": "",
	"resourceId": "/subscriptions/" + fakearm.Subscription + "/resourceGroups/management/providers/Microsoft.Compute/virtualMachines/node",
}

// A Service is an [http.RoundTripper] that answers for [Host].
type Service struct {
	// Login is the fake Azure, which issues the tokens. Its faults apply.
	Login http.RoundTripper
}

// RoundTrip answers a request.
func (s Service) RoundTrip(r *http.Request) (*http.Response, error) {
	path := strings.TrimSuffix(r.URL.Path, "/")
	field, isField := compute[strings.TrimPrefix(path, "/metadata/instance/compute/")]
	switch {
	case r.Header.Get("Metadata") != "true":
		return refuse(http.StatusBadRequest, "invalid_request", "Required metadata header not specified")
	case path == "/metadata/identity/oauth2/token":
		return s.token(r)
	case path == "/metadata/instance":
		return answer(http.StatusOK, map[string]map[string]string{"compute": compute})
	case path == "/metadata/instance/compute":
		return answer(http.StatusOK, compute)
	case isField:
		return respond(http.StatusOK, "text/plain", []byte(field)), nil
	default:
		return refuse(http.StatusNotImplemented, "not_modelled", "azsim does not model "+r.URL.Path)
	}
}

func (s Service) token(r *http.Request) (*http.Response, error) {
	query := r.URL.Query()
	clientID, resource := cmp.Or(query.Get("client_id"), systemIdentity), query.Get("resource")
	if resource == "" {
		return refuse(http.StatusBadRequest, "invalid_request", "Required query variable 'resource' is missing")
	}
	form := url.Values{
		"grant_type": {"client_credentials"}, "client_id": {clientID}, "client_assertion": {"managed"}, "resource": {resource},
	}
	login, err := http.NewRequestWithContext(r.Context(), http.MethodPost,
		"https://login.microsoftonline.com/"+fakearm.Tenant+"/oauth2/v2.0/token", strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	response, err := s.Login.RoundTrip(login)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	defer response.Body.Close() //nolint:errcheck // it is in memory
	var issued struct {
		Token   string `json:"access_token"`
		Seconds int64  `json:"expires_in"`
	}
	if err := json.NewDecoder(response.Body).Decode(&issued); err != nil {
		return nil, err
	}
	now := time.Now().Unix()
	return answer(http.StatusOK, map[string]string{ // here the numbers are strings
		"access_token": issued.Token, "token_type": "Bearer", "client_id": clientID, "resource": resource,
		"expires_in": strconv.FormatInt(issued.Seconds, 10),
		"expires_on": strconv.FormatInt(now+issued.Seconds, 10), "not_before": strconv.FormatInt(now, 10),
	})
}

func refuse(status int, code, description string) (*http.Response, error) {
	return answer(status, map[string]string{"error": code, "error_description": description})
}

func answer[T any](status int, document T) (*http.Response, error) {
	body, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	return respond(status, "application/json; charset=utf-8", body), nil
}

func respond(status int, contentType string, body []byte) *http.Response {
	return &http.Response{
		StatusCode: status, Header: http.Header{"Content-Type": {contentType}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}
