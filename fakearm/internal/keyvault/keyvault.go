// Package keyvault is the management API of Microsoft.KeyVault: vaults, their access
// policies and soft deletion. A vault holds no keys, secrets or certificates of its own.
package keyvault

import (
	"maps"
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

const (
	namespace = "Microsoft.KeyVault"
	vaultType = namespace + "/vaults"
)

var (
	vaultName     = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]{1,22}[A-Za-z0-9]$`)
	vaultDefaults = doc.Must(`{"properties":{"accessPolicies":[],"enabledForDeployment":false,"enableSoftDelete":true,
		"softDeleteRetentionInDays":90,"publicNetworkAccess":"Enabled"}}`)
)

// provider holds the vaults that are deleted and not yet purged, by name in lower case.
type provider struct{ deleted map[string]deletedVault }

type deletedVault struct {
	*cloud.Resource
	since, until time.Time
}

// Register adds the provider's types to a cloud.
func Register(c *cloud.Cloud, directory *authorization.Directory) {
	p := &provider{deleted: map[string]deletedVault{}}
	vault := generic.Type{Name: vaultType, Create: 30 * time.Second, Defaults: vaultDefaults, Write: p.checkVault}.Kind(directory)
	vault.Removed = p.keep
	c.Register(vault,
		&cloud.Kind{
			Type: vaultType + "/accessPolicies", Put: putPolicies, Get: cloud.Unsupported,
			Delete: cloud.Unsupported, List: cloud.Unsupported,
		},
		cloud.ProviderActions(namespace, map[string]cloud.Handler{"post checknameavailability": p.checkName}),
		&cloud.Kind{Type: namespace + "/deletedVaults", List: p.listDeleted},
		cloud.LookUp(namespace+"/locations/deletedVaults", p.getDeleted, map[string]cloud.Handler{"post purge": p.purge}),
	)
}

// nameError refuses a name for a new vault, and gives the reason in checkNameAvailability's word.
func (p *provider) nameError(c *cloud.Cloud, name string) (reason string, err *cloud.Error) {
	switch _, deleted := p.findDeleted(c, name); {
	case !vaultName.MatchString(name) || strings.Contains(name, "--"):
		return "AccountNameInvalid", cloud.BadRequest("VaultNameNotValid", "The vault name '%s' is invalid. It must have 3 to 24 letters, "+
			"digits and single hyphens, begin with a letter, and not end with a hyphen.", name)
	case c.Named(vaultType, name) != nil:
		return "AlreadyExists", cloud.Conflict("VaultAlreadyExists", "The vault name '%s' is already in use.", name)
	case deleted:
		return "AlreadyExists", cloud.Conflict("ConflictError", "A vault with the same name already exists in deleted state. "+
			"You need to either recover or purge existing key vault.")
	}
	return "", nil
}

func (p *provider) checkName(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if reason, err := p.nameError(q.Cloud, q.Body.Text("name")); err != nil {
		return cloud.OK(doc.Object{"nameAvailable": false, "reason": reason, "message": err.Message}), nil
	}
	return cloud.OK(doc.Object{"nameAvailable": true}), nil
}

func (p *provider) checkVault(q *cloud.Request) *cloud.Error {
	name := strings.ToLower(q.Path.Name)
	switch recovers := q.Body.Is("properties.createMode", "recover"); {
	case q.Resource == nil && recovers:
		vault, found := p.findDeleted(q.Cloud, name)
		if !found || !strings.EqualFold(vault.ID, q.Path.ID) {
			return cloud.Errorf(http.StatusNotFound, "SoftDeletedVaultDoesNotExist", "There is no deleted vault %s to recover.", q.Path.ID)
		}
		q.Body = vault.Doc.Clone()
		delete(p.deleted, name)
		return nil
	case q.Body.Text("properties.tenantId") == "" || q.Body.Text("properties.sku.name") == "":
		return cloud.BadRequest("BadRequest", "A vault needs properties.tenantId and properties.sku.")
	case q.Resource == nil:
		if _, err := p.nameError(q.Cloud, q.Path.Name); err != nil {
			return err
		}
	case q.Old().Bool("properties.enablePurgeProtection"):
		if q.Body.Default("properties.enablePurgeProtection", true); !q.Body.Bool("properties.enablePurgeProtection") {
			return cloud.BadRequest("BadRequest", "Purge protection cannot be turned off.")
		}
	}
	q.Body.Delete("properties.createMode")
	q.Body.Set("properties.vaultUri", "https://"+name+"."+q.Cloud.Domain("vault.azure.net")+"/")
	return nil
}

// keep remembers a vault that has been deleted, by itself or with its group.
func (p *provider) keep(r *cloud.Resource) {
	if days, _ := r.Doc.Int("properties.softDeleteRetentionInDays"); r.Doc.Bool("properties.enableSoftDelete") {
		now := r.Cloud().Now()
		p.deleted[strings.ToLower(r.Name)] = deletedVault{r, now, now.AddDate(0, 0, days)}
	}
}

func (p *provider) findDeleted(c *cloud.Cloud, name string) (deletedVault, bool) {
	vault, found := p.deleted[strings.ToLower(name)]
	return vault, found && c.Now().Before(vault.until)
}

// requested returns the deleted vault that a request names.
func (p *provider) requested(q *cloud.Request) (deletedVault, *cloud.Error) {
	vault, found := p.findDeleted(q.Cloud, q.Path.Leaf())
	if !found || !strings.EqualFold(vault.Subscription, q.Path.Subscription) {
		return vault, cloud.Errorf(http.StatusNotFound, "ResourceNotFound", "There is no deleted vault named '%s'.", q.Path.Leaf())
	}
	return vault, nil
}

func (v deletedVault) view() doc.Object {
	return doc.Object{
		"id":   "/subscriptions/" + v.Subscription + "/providers/" + namespace + "/locations/" + v.Region() + "/deletedVaults/" + v.Name,
		"name": v.Name, "type": namespace + "/deletedVaults",
		"properties": doc.Object{
			"vaultId": v.ID, "location": v.Region(), "tags": v.Doc.Object("tags").Clone(),
			"deletionDate": cloud.Timestamp(v.since), "scheduledPurgeDate": cloud.Timestamp(v.until),
			"purgeProtectionEnabled": v.Doc.Bool("properties.enablePurgeProtection"),
		},
	}
}

func (p *provider) getDeleted(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	vault, err := p.requested(q)
	if err != nil {
		return nil, err
	}
	return cloud.OK(vault.view()), nil
}

func (p *provider) listDeleted(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	var views []doc.Object
	for _, name := range slices.Sorted(maps.Keys(p.deleted)) {
		if vault, found := p.findDeleted(q.Cloud, name); found && strings.EqualFold(vault.Subscription, q.Path.Subscription) {
			views = append(views, vault.view())
		}
	}
	return cloud.Values(views), nil
}

func (p *provider) purge(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	vault, err := p.requested(q)
	if err != nil {
		return nil, err
	}
	if vault.Doc.Bool("properties.enablePurgeProtection") {
		return nil, cloud.BadRequest("MethodNotAllowed", "Operation 'DeletedVaultPurge' is not allowed: the vault has purge protection.")
	}
	delete(p.deleted, strings.ToLower(vault.Name))
	return &cloud.Response{Status: http.StatusOK}, nil
}
