package realazure

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/internal/input"
)

const (
	computeVersion = "api-version=2024-03-01"
	galleryVersion = "api-version=2023-07-03"
)

// Check logs in and looks for what the run needs: registered providers, identities, images,
// machine sizes and quota. It only reads, and its error names everything that is missing.
// [Plan.Run] calls it unless it has passed already.
func (p *Plan) Check(ctx context.Context) error {
	s := p.subscription
	if err := s.logIn(ctx); err != nil {
		return err
	}
	if _, err := s.groups.NewListPager(nil).NextPage(ctx); err != nil {
		return describe(ctx, "cannot read subscription "+s.config.Subscription, err)
	}
	c := &check{Plan: p, root: "/subscriptions/" + s.config.Subscription}
	// A provider that is not registered may refuse the other reads.
	for _, step := range []func(context.Context) error{c.providers, c.identities, c.images, c.machines} {
		if err := step(ctx); err != nil {
			return errors.Join(append(c.missing, err)...)
		}
	}
	p.checked = len(c.missing) == 0
	return errors.Join(c.missing...)
}

// A check collects what is missing. Its steps return an error only if they cannot read.
type check struct {
	*Plan
	root    string
	missing []error
}

func (c *check) lacks(format string, args ...any) {
	c.missing = append(c.missing, input.Errorf("", 0, "%s "+format, append([]any{c.scenario}, args...)...))
}

func (c *check) region() string {
	return c.root + "/providers/Microsoft.Compute/locations/" + c.options.Location
}

func (c *check) providers(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(c.needs.providers)) {
		found, err := c.get(ctx, c.root+"/providers/"+name, "api-version=2021-04-01")
		if err != nil {
			return err
		}
		if found.Get("registrationState").Str != "Registered" {
			c.lacks("needs the provider %s, which is not registered; run: az provider register --namespace %[2]s", name)
		}
	}
	return nil
}

func (c *check) identities(ctx context.Context) error {
	for _, id := range c.needs.identities {
		found, err := c.get(ctx, id, "api-version=2023-01-31")
		if err != nil {
			return err
		}
		if !found.Exists() {
			c.lacks("gives its machines the identity %s, which does not exist; create it, or take it out of the manifest", id)
		}
	}
	return nil
}

func (c *check) images(ctx context.Context) error {
	byName := func(a, b image) int { return strings.Compare(a.String(), b.String()) }
	for _, i := range slices.SortedFunc(maps.Keys(c.needs.images), byName) {
		path, version := i.id, galleryVersion
		switch lower := strings.ToLower(i.id); {
		case i.id == "":
			path = c.region() + "/publishers/" + i.publisher + "/artifacttypes/vmimage/offers/" + i.offer + "/skus/" + i.sku + "/versions"
			if version = computeVersion; i.version != "" && !strings.EqualFold(i.version, "latest") {
				path += "/" + i.version
			}
		case !strings.HasPrefix(lower, "/subscriptions/"):
			path = c.region() + i.id
		case !strings.Contains(lower, "/galleries/"):
			version = computeVersion
		case strings.HasSuffix(lower, "/versions/latest"): // which is no resource
			path = i.id[:len(i.id)-len("/versions/latest")]
		}
		found, err := c.get(ctx, path, version)
		if err != nil {
			return err
		}
		if len(found.Array()) == 0 {
			c.lacks("boots the image %s, which is not available in %s; choose another location or version", i, c.options.Location)
		}
	}
	return nil
}

// machines checks that each size is offered, and that there is quota for each mix of them.
func (c *check) machines(ctx context.Context) error {
	if len(c.needs.machines()) == 0 {
		return nil
	}
	filter := "$filter=" + url.PathEscape("location eq '"+c.options.Location+"'")
	skus, err := c.list(ctx, c.root+"/providers/Microsoft.Compute/skus", "api-version=2021-07-01&"+filter)
	if err != nil {
		return err
	}
	offered := map[string]gjson.Result{}
	for _, sku := range skus {
		if sku.Get("resourceType").Str == "virtualMachines" && !sku.Get(`restrictions.#(type=="Location")`).Exists() {
			offered[strings.ToLower(sku.Get("name").Str)] = sku
		}
	}
	for _, m := range c.needs.machines() {
		if !offered[strings.ToLower(m.size)].Exists() {
			c.lacks("uses the size %s, which this subscription cannot have in %s", m.size, c.options.Location)
		}
	}
	usages, err := c.list(ctx, c.region()+"/usages", computeVersion)
	if err != nil {
		return err
	}
	wanted := mostCores(c.needs.fleets, offered)
	for _, usage := range usages {
		name := usage.Get("name.value").Str
		if need, free := wanted[strings.ToLower(name)], usage.Get("limit").Int()-usage.Get("currentValue").Int(); need > max(free, 0) {
			c.lacks("needs %d vCPUs of the quota %q in %s, and %d are free", need, name, c.options.Location, free)
		}
	}
	return nil
}

// mostCores returns the most that any of the fleets takes of each quota, by its name in lower case.
func mostCores(fleets []map[machine]int, skus map[string]gjson.Result) map[string]int64 {
	most := map[string]int64{}
	for _, fleet := range fleets {
		taken := map[string]int64{}
		for m, count := range fleet {
			sku := skus[strings.ToLower(m.size)]
			quotas := []string{"cores", strings.ToLower(sku.Get("family").Str)}
			if m.spot {
				quotas = []string{"lowprioritycores"}
			}
			for _, name := range quotas {
				taken[name] += int64(count) * sku.Get(`capabilities.#(name=="vCPUs").value`).Int()
				most[name] = max(most[name], taken[name])
			}
		}
	}
	return most
}

// get reads a document. One that is absent does not exist, and is no error.
func (c *check) get(ctx context.Context, path, query string) (gjson.Result, error) {
	return c.read(ctx, c.address(path, query), path)
}

func (c *check) list(ctx context.Context, path, query string) ([]gjson.Result, error) {
	var items []gjson.Result
	for next := c.address(path, query); next != ""; {
		page, err := c.read(ctx, next, path)
		if err != nil {
			return nil, err
		}
		items, next = append(items, page.Get("value").Array()...), page.Get("nextLink").Str
	}
	return items, nil
}

func (c *check) address(path, query string) string {
	address := *c.subscription.endpoint
	address.Path, address.RawQuery = path, query
	return address.String()
}

func (c *check) read(ctx context.Context, address, what string) (gjson.Result, error) {
	var body []byte
	var response *http.Response
	request, err := runtime.NewRequest(ctx, http.MethodGet, address)
	if err == nil {
		response, err = c.subscription.client.Pipeline().Do(request)
	}
	switch {
	case err != nil:
	case response.StatusCode == http.StatusOK:
		body, err = runtime.Payload(response)
	case response.StatusCode != http.StatusNotFound:
		err = runtime.NewResponseError(response)
	}
	if err != nil {
		return gjson.Result{}, describe(ctx, "cannot read "+what, err)
	}
	return gjson.ParseBytes(body), nil
}
