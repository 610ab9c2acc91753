package template

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/resources"
)

// deploymentFunctions read the template, its surroundings, and resources.
func deploymentFunctions() map[string]function {
	return map[string]function{
		"parameters": {1, 1, func(c *call) any { return c.result(c.parameter(c.text(0))) }},
		"variables":  {1, 1, func(c *call) any { return c.result(c.variable(c.text(0))) }},
		"copyIndex":  {0, 2, copyIndex},
		"deployment": {0, 0, func(c *call) any {
			return doc.Object{"name": c.Name, "location": c.Location, "properties": doc.Object{"template": c.source, "mode": "Incremental"}}
		}},
		"resourceGroup": {0, 0, resourceGroup},
		"subscription":  {0, 0, func(c *call) any { return resources.Subscription(c.Holder.Subscription) }},
		"tenant":        {0, 0, func(*call) any { return doc.Object{"id": "/tenants/" + cloud.Tenant, "tenantId": cloud.Tenant} }},
		"environment":   {0, 0, environment},
		"providers":     {1, 2, providers},
		"newGuid":       {0, 0, func(c *call) any { return c.Holder.Cloud().GUID(c.Holder.Key, c.Name, c.now(), strconv.Itoa(c.work)) }},
		"utcNow":        {0, 1, utcNow},

		"resourceId":             {2, many, func(c *call) any { return c.id(c.Holder.Subscription, c.Holder.Group) }},
		"subscriptionResourceId": {2, many, func(c *call) any { return c.id(c.Holder.Subscription) }},
		"tenantResourceId":       {2, many, func(c *call) any { return c.id() }},
		"extensionResourceId": {3, many, func(c *call) any {
			base := c.text(0)
			c.values = c.values[1:]
			return base + c.id()
		}},
		"reference": {1, 3, reference},
	}
}

func copyIndex(c *call) any {
	name, offset := "", 0
	for i, value := range c.values {
		if text, isText := value.(string); isText && i == 0 {
			name = text
		} else {
			offset = c.number(i)
		}
	}
	for _, l := range slices.Backward(c.loops) {
		if name == "" && l.unnamed || name != "" && strings.EqualFold(name, l.name) {
			return l.index + offset
		}
	}
	return c.failf("is used outside its copy loop")
}

func resourceGroup(c *call) any {
	if c.Holder.Group == "" {
		return c.failf("cannot be used in a deployment to a subscription")
	}
	group := c.Holder.View()
	group.Default("tags", doc.Object{})
	return group
}

func environment(c *call) any {
	domain := c.Holder.Cloud().Domain
	return doc.Object{
		"name": "AzureCloud", "resourceManager": "https://" + domain("management.azure.com") + "/",
		"authentication": doc.Object{"loginEndpoint": "https://" + domain("login.microsoftonline.com") + "/"},
		"suffixes": doc.Object{
			"storage": domain("core.windows.net"), "keyvaultDns": "." + domain("vault.azure.net"),
			"acrLoginServer": "." + domain("azurecr.io"),
		},
	}
}

func providers(c *call) any {
	provider := resources.Provider(c.Holder.Cloud(), c.Holder.Subscription, c.text(0))
	if len(c.values) == 1 {
		return provider
	}
	for _, described := range provider.Objects("resourceTypes") {
		if described.Is("resourceType", c.text(1)) {
			return described
		}
	}
	return c.result(nil, cloud.NotModelled("the versions of "+c.text(0)+"/"+c.text(1)))
}

func (c *call) now() string { return c.Holder.Cloud().Now().UTC().Format("20060102T150405Z") }

func utcNow(c *call) any {
	if len(c.values) > 0 {
		return c.result(nil, cloud.NotModelled("a format in the template function utcNow"))
	}
	return c.now()
}

// id makes a resource ID from a type and its names. The holders are the default subscription
// and group, as far as the function has them. Arguments before the type replace the last of them.
func (c *call) id(holders ...string) string {
	texts := c.texts()
	at := slices.IndexFunc(texts, func(text string) bool { return strings.Contains(text, "/") })
	if at < 0 || at > len(holders) {
		c.failf("needs a type such as Microsoft.Network/virtualNetworks")
		return ""
	}
	copy(holders[len(holders)-at:], texts[:at])
	prefix := ""
	for i, holder := range holders {
		if holder != "" {
			prefix += []string{"/subscriptions/", "/resourceGroups/"}[i] + holder
		}
	}
	id, err := joinID(prefix, texts[at], strings.Join(texts[at+1:], "/"))
	c.result(nil, err)
	return id
}

// joinID puts a full type and a name, such as "vnet/subnet", after the ID of a scope.
func joinID(scope, fullType, name string) (string, *cloud.Error) {
	types, names := strings.Split(strings.Trim(fullType, "/"), "/"), strings.Split(name, "/")
	if len(names) != len(types)-1 || slices.Contains(names, "") {
		return "", invalid("the name '%.200s' must have one part for each level of the type '%.200s'", name, fullType)
	}
	if strings.EqualFold(fullType, "Microsoft.Resources/resourceGroups") {
		return scope + "/resourceGroups/" + name, nil
	}
	id := scope + "/providers/" + types[0]
	for i, name := range names {
		id += "/" + types[i+1] + "/" + name
	}
	return id, nil
}

func reference(c *call) any {
	view := c.read(http.MethodGet, "", nil)
	if len(c.values) == 3 && strings.EqualFold(c.text(2), "Full") {
		return view
	}
	return view.Object("properties")
}

// listAction is listKeys and its like.
func listAction(c *call) any {
	var body doc.Object
	if len(c.values) == 3 {
		body = c.object(2).Clone()
	}
	return c.read(http.MethodPost, "/"+c.name, body)
}

// read sends a request about the resource and the api-version that the first two arguments name.
func (c *call) read(method, suffix string, body doc.Object) doc.Object {
	id, version := c.text(0), ""
	if len(c.values) > 1 {
		version = c.text(1)
	}
	if c.err != nil {
		return nil
	}
	if !c.deployed {
		if c.mentioned != nil {
			c.mentioned(id, version != "")
		}
		c.err = errTooEarly
		return nil
	}
	if found := c.find(id); len(found) > 0 {
		if id = found[0].ID; version == "" {
			version = found[0].APIVersion
		}
	}
	if !strings.HasPrefix(id, "/") || version == "" {
		c.failf("names '%.200s', which the template does not define; give a resource ID and an api-version", id)
		return nil
	}
	answer, err := c.Send(method, id+suffix, version, body)
	c.result(nil, err)
	return answer
}
