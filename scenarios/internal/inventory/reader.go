package inventory

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/tidwall/gjson"
)

// A reader fetches documents of any type through the SDK's pipeline.
type reader struct {
	client *arm.Client
	// written holds api-versions by topType.
	written *sync.Map
}

func newReader(credential azcore.TokenCredential, options *arm.ClientOptions, written *sync.Map) (reader, error) {
	client, err := arm.NewClient("azsim", "v0.0.0", credential, options)
	return reader{client, written}, err
}

// knownVersions holds the start of a type, in lower case, and an api-version that it has.
// The first row that fits counts.
var knownVersions = [][2]string{
	{"microsoft.authorization/role", "2022-04-01"},
	{"microsoft.compute/disks", "2024-03-02"},
	{"microsoft.compute/galleries", "2024-03-03"},
	{"microsoft.compute/", "2024-11-01"},
	{"microsoft.containerservice/", "2025-08-01"},
	{"microsoft.managedidentity/", "2023-01-31"},
	{"microsoft.network/dnszones", "2018-05-01"},
	{"microsoft.network/privatednszones", "2024-06-01"},
	{"microsoft.network/", "2024-05-01"},
}

// groupsVersion is the api-version of resource groups, and the last resort for any other type.
const groupsVersion = "2021-04-01"

// url returns the address of a path. For a type that is not known, the api-version is the
// one with which the run last wrote that type.
func (r reader) url(path string) string {
	kind, version := afterProviders(path), groupsVersion
	if i := slices.IndexFunc(knownVersions, func(row [2]string) bool { return strings.HasPrefix(kind, row[0]) }); i >= 0 {
		version = knownVersions[i][1]
	} else if written, ok := r.written.Load(topType(path)); ok && kind != "" {
		version = written.(string)
	}
	return strings.TrimSuffix(r.client.Endpoint(), "/") + path + "?api-version=" + version
}

// afterProviders returns a path from its last provider on, in lower case.
func afterProviders(path string) string {
	const providers = "/providers/"
	path = strings.ToLower(path)
	if i := strings.LastIndex(path, providers); i >= 0 {
		return path[i+len(providers):]
	}
	return ""
}

// topType returns the provider and the first type of a path, in lower case.
func topType(path string) string {
	provider, rest, _ := strings.Cut(afterProviders(path), "/")
	kind, _, _ := strings.Cut(rest, "/")
	return provider + "/" + kind
}

func (r reader) get(ctx context.Context, url string) ([]byte, error) {
	request, err := runtime.NewRequest(ctx, http.MethodGet, url)
	if err != nil {
		return nil, err
	}
	response, err := r.client.Pipeline().Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, runtime.NewResponseError(response)
	}
	return runtime.Payload(response)
}

// list returns the items of every page, and none if their parent is gone.
func (r reader) list(ctx context.Context, url string) ([]gjson.Result, error) {
	var items []gjson.Result
	for url != "" {
		page, err := r.get(ctx, url)
		if err != nil {
			return nil, ignoreNotFound(err)
		}
		items = append(items, gjson.GetBytes(page, "value").Array()...)
		url = gjson.GetBytes(page, "nextLink").Str
	}
	return items, nil
}

func ignoreNotFound(err error) error {
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok && refusal.StatusCode == http.StatusNotFound {
		return nil
	}
	return err
}
