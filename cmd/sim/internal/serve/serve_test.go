package serve_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/cmd/sim/internal/serve"
	"github.com/azsim/azsim/fakearm"
)

const (
	group   = "/subscriptions/s/resourceGroups/g"
	version = "?api-version=2024-03-01"
	pool    = group + "/providers/Microsoft.Compute/virtualMachineScaleSets/pool"
	eastus  = `{"location":"eastus"}`
	setBody = `{"location":"eastus","sku":{"name":"Standard_D2s_v3","capacity":2},"properties":{"overprovision":false,"virtualMachineProfile":{
		"priority":"Spot","osProfile":{"computerNamePrefix":"pool","adminUsername":"u"},
		"storageProfile":{"imageReference":{"publisher":"p","offer":"o","sku":"s","version":"1"}},
		"networkProfile":{"networkInterfaceConfigurations":[{"name":"nic","properties":{"ipConfigurations":[{"name":"ip","properties":{
		"subnet":{"id":"` + group + `/providers/Microsoft.Network/virtualNetworks/v/subnets/s"}}}]}}]}}}}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type client struct {
	*serve.Server
	t    testing.TB
	http *http.Client
}

func start(t testing.TB, config serve.Config) *client {
	server := must(serve.Listen(config))
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(server.CAFile); err == nil {
			t.Errorf("%s outlives the server", server.CAFile)
		}
	})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(server.CAFile)))
	return &client{server, t, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
}

func (c *client) do(method, path, body string) (*http.Response, gjson.Result, error) {
	request := must(http.NewRequest(method, c.URL+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, gjson.Result{}, err
	}
	defer func() { _ = response.Body.Close() }()
	return response, gjson.ParseBytes(must(io.ReadAll(response.Body))), nil
}

// want sends a request and compares its status, and then pairs of a gjson path and a value.
func (c *client) want(status int, method, path, body string, pairs ...string) http.Header {
	c.t.Helper()
	response, answer, err := c.do(method, path, body)
	if err != nil || response.StatusCode != status {
		c.t.Fatalf("%s %s: got %v %v %s; want %d", method, path, err, response, answer, status)
	}
	for i := 0; i < len(pairs); i += 2 {
		if got := answer.Get(pairs[i]).String(); got != pairs[i+1] {
			c.t.Errorf("%s %s: %s is %q; want %q", method, path, pairs[i], got, pairs[i+1])
		}
	}
	return response.Header
}

func (c *client) makeNetwork() {
	c.want(201, "PUT", group+version, eastus)
	c.want(201, "PUT", group+"/providers/Microsoft.Network/virtualNetworks/v"+version, `{"location":"eastus","properties":{
		"addressSpace":{"addressPrefixes":["10.0.0.0/16"]},"subnets":[{"name":"s","properties":{"addressPrefix":"10.0.0.0/24"}}]}}`)
}

func TestTheSDKLogsInAndRunsAScaleSet(t *testing.T) {
	c := start(t, serve.Config{Azure: fakearm.Options{Speed: 2000}})
	c.makeNetwork()
	env := map[string]string{}
	for _, line := range regexp.MustCompile(`(?m)^export (\w+)='(.*)'$`).FindAllStringSubmatch(string(c.Environment()), -1) {
		env[line[1]] = line[2]
	}
	options := azcore.ClientOptions{Transport: c.http, Cloud: cloud.Configuration{
		ActiveDirectoryAuthorityHost: env["AZURE_AUTHORITY_HOST"],
		Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
			cloud.ResourceManager: {Endpoint: env["AZURE_RESOURCE_MANAGER_ENDPOINT"], Audience: env["AZURE_RESOURCE_MANAGER_AUDIENCE"]},
		},
	}}
	tenant, id := env["AZURE_TENANT_ID"], env["AZURE_CLIENT_ID"]
	bySecret := func(secret string) azcore.TokenCredential {
		return must(azidentity.NewClientSecretCredential(tenant, id, secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options}))
	}
	key := must(rsa.GenerateKey(rand.Reader, 1024))
	certificate := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader,
		&x509.Certificate{}, &x509.Certificate{}, &key.PublicKey, key))))

	for name, credential := range map[string]azcore.TokenCredential{
		"secret": bySecret(env["AZURE_CLIENT_SECRET"]),
		"certificate": must(azidentity.NewClientCertificateCredential(fakearm.Tenant, id, []*x509.Certificate{certificate}, key,
			&azidentity.ClientCertificateCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})),
		"federated": must(azidentity.NewClientAssertionCredential(tenant, id, func(context.Context) (string, error) { return "a.b.c", nil },
			&azidentity.ClientAssertionCredentialOptions{ClientOptions: options})),
	} {
		t.Run(name, func(t *testing.T) {
			ctx, sets := t.Context(),
				must(armcompute.NewVirtualMachineScaleSetsClient("s", credential, &arm.ClientOptions{ClientOptions: options}))
			var set armcompute.VirtualMachineScaleSet
			must(0, json.Unmarshal([]byte(setBody), &set))
			must(must(sets.BeginCreateOrUpdate(ctx, "g", name, set, nil)).PollUntilDone(ctx, nil))
			update := armcompute.VirtualMachineScaleSetUpdate{SKU: &armcompute.SKU{Capacity: to.Ptr[int64](4)}}
			must(must(sets.BeginUpdate(ctx, "g", name, update, nil)).PollUntilDone(ctx, nil))
			ids := armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs{InstanceIDs: to.SliceOfPtrs("1")}
			must(must(sets.BeginDeleteInstances(ctx, "g", name, ids, nil)).PollUntilDone(ctx, nil))
			summary := must(sets.GetInstanceView(ctx, "g", name, nil)).VirtualMachine.StatusesSummary
			if len(summary) != 1 || *summary[0].Count != 3 {
				t.Errorf("the summary is %s; want three that succeeded", must(json.Marshal(summary)))
			}
			must(must(sets.BeginDelete(ctx, "g", name, nil)).PollUntilDone(ctx, nil))
			if _, err := sets.Get(ctx, "g", name, nil); !strings.Contains(fmt.Sprint(err), "ResourceNotFound") {
				t.Errorf("after its deletion: %v", err)
			}
		})
	}
	_, err := bySecret("wrong").GetToken(t.Context(), policy.TokenRequestOptions{Scopes: []string{c.URL + "/.default"}})
	if !strings.Contains(fmt.Sprint(err), "AADSTS7000215") {
		t.Errorf("a wrong secret gave %v", err)
	}
}

func TestControlRoutes(t *testing.T) {
	c := start(t, serve.Config{Manual: true})
	c.makeNetwork()
	c.want(200, "POST", "/_sim/faults", `{"effect":"hold","method":"PUT","name":"pool","for":"1m"}`, "id", "1", "for", "1m0s")
	c.want(201, "PUT", pool+version, setBody)
	c.want(200, "POST", "/_sim/clock/advance", `{"by":"10m"}`)
	c.want(200, "GET", "/_sim/state", "", "operations.#.held", "[true]")
	c.want(200, "POST", "/_sim/faults/1/release", "", "hits", "1")
	c.want(200, "POST", "/_sim/clock/advance", `{"by":"10m"}`)
	c.want(200, "POST", "/_sim/evict", `{"id":"`+pool+`/virtualMachines/1"}`)
	c.want(200, "POST", "/_sim/clock/advance", `{"by":"9000h"}`)
	c.want(200, "GET", "/_sim/state", "", "resources.#.powerState", `["running","deallocated"]`, "operations", "[]")
	c.want(200, "GET", "/_sim/requests?last=1", "", "value.#.name", `["pool"]`, "value.0.status", "201")

	c.want(200, "POST", "/_sim/faults", `{"effect":"lose-reply","method":"DELETE"}`)
	if _, _, err := c.do("DELETE", pool+version, ""); err == nil {
		t.Error("the reply was not lost")
	}
	c.want(200, "GET", pool+version, "", "properties.provisioningState", "Deleting")
	c.want(200, "DELETE", "/_sim/faults/1", "")
	c.want(200, "GET", "/_sim/faults", "", "value.#.id", `["2"]`)

	c.want(200, "POST", "/_sim/reset", "", "resources", "[]")
	c.want(404, "DELETE", group+version, "", "error.code", "ResourceGroupNotFound")
	c.want(404, "GET", "/_sim/faults/2", "")
}

func TestControlRoutesRefuseBadInput(t *testing.T) {
	c := start(t, serve.Config{Manual: true})
	for _, body := range []string{``, `{`, `{}`, `{"by":10}`, `{"by":"soon"}`, `{"by":"-1s"}`, `{"by":"1000000h"}`, `{"by":"1s","bye":1}`} {
		c.want(400, "POST", "/_sim/clock/advance", body, "error.code", "InvalidRequestContent")
	}
	c.want(400, "POST", "/_sim/clock/advance", `{"by":10}`, "error.message", `by must be a duration in quotes, such as "10s"`)
	c.want(400, "POST", "/_sim/faults", `{"effect":"refuse","type":"Microsoft.Network/virtualNetworks"}`)
	c.want(400, "POST", "/_sim/faults", `{"effect":"refuse","type":"virtualNetworks/subnet"}`,
		"error.message", `unknown resource type "subnet"; did you mean "subnets"?`)
	c.want(400, "POST", "/_sim/faults", `{"effect":"slow","delay":1}`, "error.message", `delay must be a duration in quotes, such as "10s"`)
	for _, body := range []string{`{}`, `{"effect":"latency"}`, `{"effect":"refuse","status":200}`, `{"effect":"refuse","for":"-1s"}`} {
		c.want(400, "POST", "/_sim/faults", body, "error.code", "InvalidRequestContent")
	}
	c.want(405, "GET", "/_sim/reset", "")
	c.want(409, "POST", "/_sim/evict", `{"id":"`+pool+`"}`)
	c.Token = "wrong"
	c.want(401, "GET", "/_sim/state", "")
	c.want(401, "GET", group+version, "", "error.code", "InvalidAuthenticationToken")
}

func TestSpeedShrinksRetryAfter(t *testing.T) {
	c := start(t, serve.Config{Manual: true, Azure: fakearm.Options{Speed: 100}})
	c.want(201, "PUT", group+version, eastus)
	header := c.want(202, "DELETE", group+version, "")
	if got := header.Get("Retry-After") + " " + header.Get("Retry-After-Ms"); got != "1 150" {
		t.Errorf("Retry-After and Retry-After-Ms are %s; want 1 and 150", got)
	}
	c.want(200, "POST", "/_sim/clock/advance", `{"by":"30s"}`)
	c.want(200, "GET", group+version, "")
	c.want(200, "POST", "/_sim/clock/advance", `{"by":"30s"}`)
	c.want(404, "GET", group+version, "")
}

func TestListenDefaultsToLoopback(t *testing.T) {
	for address, want := range map[string]string{
		"": "127.0.0.1", ":8443": "127.0.0.1", "[::1]:0": "::1", "8443": "", "localhost:99999": "",
	} {
		if host, _, err := serve.SplitListen(address); host != want || (err != nil) != (want == "") {
			t.Errorf("%q gives host %q and error %v; want host %q", address, host, err, want)
		}
	}
}
