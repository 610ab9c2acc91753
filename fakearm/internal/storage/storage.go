// Package storage is the management API of Microsoft.Storage: accounts, their keys
// and services, and containers, shares, queues and tables, which hold no data.
package storage

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/authorization"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/generic"
)

const accountType = "Microsoft.Storage/storageAccounts"

// services holds each service of an account, and the collection that it has.
var services = [][2]string{
	{"blobServices", "containers"}, {"fileServices", "shares"}, {"queueServices", "queues"}, {"tableServices", "tables"},
}

var (
	accountName     = regexp.MustCompile(`^[a-z0-9]{3,24}$`)
	keyNames        = []string{"key1", "key2"}
	accountDefaults = doc.Must(`{"kind":"StorageV2","properties":{
		"accessTier":"Hot","supportsHttpsTrafficOnly":true,"allowBlobPublicAccess":false,"privateEndpointConnections":[],
		"networkAcls":{"bypass":"AzureServices","defaultAction":"Allow","ipRules":[],"virtualNetworkRules":[]},
		"encryption":{"keySource":"Microsoft.Storage","services":{
			"blob":{"enabled":true,"keyType":"Account"},"file":{"enabled":true,"keyType":"Account"}}}}}`)
)

// Register adds the provider's types to a cloud.
func Register(c *cloud.Cloud, directory *authorization.Directory) {
	account := generic.Type{
		Name: accountType, Create: 20 * time.Second, Defaults: accountDefaults, Write: checkAccount,
		Actions: map[string]generic.Action{"listKeys": {Run: listKeys}, "regenerateKey": {Run: regenerateKey}},
	}.Kind(directory)
	account.Dialect = &cloud.Dialect{Result: "operationResults"}
	account.Put, account.Render = withServices(account.Put), renderAccount
	c.Register(account, cloud.ProviderActions("Microsoft.Storage", map[string]cloud.Handler{"post checknameavailability": checkName}))
	for _, service := range services {
		serviceType := accountType + "/" + service[0]
		c.Register(&cloud.Kind{Type: serviceType, Hidden: true, Stateless: true, Put: putService, Delete: cloud.Unsupported})
		c.Register(&cloud.Kind{Type: serviceType + "/" + service[1], Stateless: true, Put: putItem})
	}
}

// nameError refuses a name for a new account, and gives the reason in checkNameAvailability's word.
func nameError(c *cloud.Cloud, name string) (reason string, err *cloud.Error) {
	switch {
	case !accountName.MatchString(name):
		return "AccountNameInvalid", cloud.BadRequest("AccountNameInvalid", "%s is not a valid storage account name. "+
			"It must have 3 to 24 characters, all digits or lower-case letters.", name)
	case c.Named(accountType, name) != nil:
		return "AlreadyExists", cloud.Conflict("StorageAccountAlreadyTaken", "The storage account named %s is already taken.", name)
	}
	return "", nil
}

func checkName(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if reason, err := nameError(q.Cloud, q.Body.Text("name")); err != nil {
		return cloud.OK(doc.Object{"nameAvailable": false, "reason": reason, "message": err.Message}), nil
	}
	return cloud.OK(doc.Object{"nameAvailable": true}), nil
}

func checkAccount(q *cloud.Request) *cloud.Error {
	if q.Resource == nil {
		if _, err := nameError(q.Cloud, q.Path.Name); err != nil {
			return err
		}
	}
	tier, _, found := strings.Cut(q.Body.Text("sku.name"), "_")
	if !found {
		return cloud.BadRequest("AccountTypeMissing", "The account needs a sku.name, such as Standard_LRS.")
	}
	q.Body.Set("sku.tier", strings.TrimSuffix(tier, "V2"))
	return nil
}

// withServices gives a new account its services, and answers its PUT with 202 and a
// Location alone. The SDKs refuse a 201.
func withServices(put cloud.Handler) cloud.Handler {
	return func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
		response, err := put(q)
		if err != nil || q.Resource != nil {
			return response, err
		}
		r := response.Resource
		r.Data = map[string]int{} // how often each key has been regenerated
		for _, service := range services {
			r.Add("/"+service[0]+"/default", doc.Must(`{"properties":{"cors":{"corsRules":[]}}}`))
		}
		response.Operation.Finally(func(op *cloud.Operation) { op.Output = r.View() })
		return q.Accepted(response.Operation), nil
	}
}

func renderAccount(r *cloud.Resource, view doc.Object) {
	properties := view.Ensure("properties")
	properties["creationTime"], properties["primaryLocation"] = cloud.Timestamp(r.Created), r.Region()
	properties["statusOfPrimary"] = "available"
	for _, service := range []string{"blob", "dfs", "file", "queue", "table"} {
		address := fmt.Sprintf("https://%s.%s.%s/", r.Name, service, r.Cloud().Domain("core.windows.net"))
		properties.Set("primaryEndpoints."+service, address)
	}
}

func listKeys(q *cloud.Request, _ doc.Object) (doc.Object, *cloud.Error) {
	var keys []any
	for _, name := range keyNames {
		seed := q.Resource.GUID(fmt.Sprint(name, " ", q.Resource.Data.(map[string]int)[name]))
		value := strings.Repeat(strings.ReplaceAll(seed, "-", ""), 2) // 64 bytes
		keys = append(keys, doc.Object{"keyName": name, "permissions": "FULL", "value": base64.StdEncoding.EncodeToString([]byte(value))})
	}
	return doc.Object{"keys": keys}, nil
}

func regenerateKey(q *cloud.Request, document doc.Object) (doc.Object, *cloud.Error) {
	name := q.Body.Text("keyName")
	if !slices.Contains(keyNames, name) {
		return nil, cloud.BadRequest("InvalidValuesForRequestParameters", "keyName must be key1 or key2.")
	}
	q.Resource.Data.(map[string]int)[name]++
	return listKeys(q, document)
}

// putService merges, since a service's settings are sent a few at a time.
func putService(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if q.Resource == nil {
		return nil, cloud.BadRequest("InvalidUri", "The name of a service must be 'default'.")
	}
	return q.Written(q.Store(q.Old().Merged(q.Body))), nil
}

// putItem writes a container, a share, a queue or a table. For the last two, the SDKs take only 200.
func putItem(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	response, err := cloud.PlainPut(q)
	if kind := strings.ToLower(q.Path.Type); strings.HasSuffix(kind, "/queues") || strings.HasSuffix(kind, "/tables") {
		response.Status = http.StatusOK
	}
	return response, err
}
