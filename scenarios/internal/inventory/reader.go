package inventory

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/tidwall/gjson"
)

// A reader fetches documents of any type through the SDK's pipeline.
type reader struct{ client *arm.Client }

func newReader(credential azcore.TokenCredential, options *arm.ClientOptions) (reader, error) {
	client, err := arm.NewClient("azsim", "v0.0.0", credential, options)
	return reader{client}, err
}

// url returns the address of a path, with an API version that its provider has.
func (r reader) url(path string) string {
	version := "2021-04-01"
	switch lower := strings.ToLower(path); {
	case strings.Contains(lower, "/microsoft.compute/disks"):
		version = "2024-03-02"
	case strings.Contains(lower, "/microsoft.compute/"):
		version = "2024-11-01"
	case strings.Contains(lower, "/microsoft.network/"):
		version = "2024-05-01"
	case strings.Contains(lower, "/microsoft.containerservice/"):
		version = "2025-08-01"
	}
	return strings.TrimSuffix(r.client.Endpoint(), "/") + path + "?api-version=" + version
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
