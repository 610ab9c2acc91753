// Package aks is Microsoft.ContainerService: managed clusters and agent pools.
//
// As the real service does, it makes a node resource group and a scale set for
// each pool, by requests of its own under the caller name "aks". It runs no Kubernetes.
package aks

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/authorization"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/resources"
	"github.com/azsim/azsim/fakearm/internal/rules"
)

const (
	namespace    = "Microsoft.ContainerService"
	clusterType  = namespace + "/managedClusters"
	poolType     = clusterType + "/agentPools"
	caller       = "aks"
	retryAfter   = 15 * time.Second
	profilesPath = "properties.agentPoolProfiles"
)

var dialect = &cloud.Dialect{
	Status: "operations", Result: "operationresults", Timed: true, BareErrors: true,
	ChildMissing: func(path armpath.Path) *cloud.Error {
		return cloud.Errorf(http.StatusNotFound, "NotFound",
			"Could not find %s in subscription: %s, resourceGroup: %s.", path.Name, path.Subscription, path.Group)
	},
}

// Register adds the provider's types to a cloud.
func Register(c *cloud.Cloud, directory *authorization.Directory) {
	put := func(q *cloud.Request) (*cloud.Response, *cloud.Error) { return putCluster(q, directory) }
	c.Register(&cloud.Kind{
		Type: clusterType, Dialect: dialect, Put: put, Patch: put, Delete: deleteCluster, Render: renderCluster,
		Removed: func(r *cloud.Resource) {
			if group := nodeGroup(r); group != nil {
				_ = resources.RemoveGroup(group) // what someone else still uses stays behind
			}
		},
		Actions: map[string]cloud.Handler{
			"post listclusteradmincredential": credentials("clusterAdmin"), "post listclusterusercredential": credentials("clusterUser"),
			"post listclustermonitoringusercredential": credentials("clusterMonitoringUser"),
			"post stop": setPower("Stopping", "Stopped"), "post start": setPower("Starting", "Running"), "post abort": abort,
			"get availableagentpoolversions": listPoolVersions,
		},
	}, poolKind(), &cloud.Kind{
		Type: clusterType + "/maintenanceConfigurations", Dialect: dialect, Stateless: true, Put: putMaintenance,
	})
	c.Register(versionKinds()...)
}

// Defaults are recorded.
var (
	clusterDefaults = doc.Must(`{"kind":"Base","sku":{"name":"Base","tier":"Free"},"properties":{
		"enableRBAC":true,"maxAgentPools":100,"supportPlan":"KubernetesOfficial","powerState":{"code":"Running"},
		"servicePrincipalProfile":{"clientId":"msi"},"securityProfile":{},"workloadAutoScalerProfile":{},
		"oidcIssuerProfile":{"enabled":false},"autoUpgradeProfile":{"nodeOSUpgradeChannel":"NodeImage"},
		"storageProfile":{"diskCSIDriver":{"enabled":true},"fileCSIDriver":{"enabled":true},"snapshotController":{"enabled":true}},
		"metricsProfile":{"costAnalysis":{"enabled":false}},"bootstrapProfile":{"artifactSource":"Direct"},
		"nodeProvisioningProfile":{"mode":"Manual","defaultNodePools":"Auto"},
		"networkProfile":{"networkPlugin":"azure","networkPolicy":"none","networkDataplane":"azure","loadBalancerSku":"standard",
			"outboundType":"loadBalancer","serviceCidr":"10.0.0.0/16","dnsServiceIP":"10.0.0.10","ipFamilies":["IPv4"],
			"loadBalancerProfile":{"managedOutboundIPs":{"count":1},"backendPoolType":"nodeIPConfiguration"}}}}`)
	autoscalerDefaults = doc.Must(`{"balance-similar-node-groups":"false","expander":"random","max-empty-bulk-delete":"10",
		"max-graceful-termination-sec":"600","max-node-provision-time":"15m","max-total-unready-percentage":"45",
		"new-pod-scale-up-delay":"0s","ok-total-unready-count":"3","scale-down-delay-after-add":"10m","scale-down-delay-after-delete":"10s",
		"scale-down-delay-after-failure":"3m","scale-down-unneeded-time":"10m","scale-down-unready-time":"20m",
		"scale-down-utilization-threshold":"0.5","scan-interval":"10s","skip-nodes-with-local-storage":"false","skip-nodes-with-system-pods":"true"}`)
	overlayDefaults = doc.Must(`{"networkPluginMode":"overlay","podCidr":"10.244.0.0/16"}`)
)

func putCluster(q *cloud.Request, directory *authorization.Directory) (*cloud.Response, *cloud.Error) {
	if q.Method == http.MethodPatch {
		tags := doc.Object{}
		tags.Keep(q.Body, "tags")
		q.Body = tags
	}
	old, profiles := q.Old(), q.Body.Objects(profilesPath)
	updated := old.Merged(q.Body)
	updated.Delete(profilesPath, "properties.servicePrincipalProfile.secret", "properties.windowsProfile.adminPassword")
	pools, err := checkCluster(q, updated, profiles)
	if err != nil {
		return nil, err
	}
	r := q.Store(updated)
	directory.Identify(r, old)
	for _, pool := range pools {
		if existing := r.Child("agentPools", pool.Name); existing != nil {
			existing.Doc = pool.Doc
		} else {
			r.Add("/agentPools/"+pool.Name, pool.Doc)
		}
	}
	state, duration := cloud.Updating, "managedCluster.update"
	if old == nil {
		state, duration = cloud.Creating, "managedCluster.create"
		if q.Body.Text("properties.kubernetesVersion") == "" {
			r.Data = defaulted{}
		}
	} else if old.Text(clusterVersion) != updated.Text(clusterVersion) {
		state, r.Data = "Upgrading", nil
	}
	var touched []*cloud.Resource
	for _, profile := range profiles {
		touched = append(touched, r.Child("agentPools", profile.Text("name")))
	}
	begin(q, r, touched, state, duration)
	return q.Written(r), nil
}

// checkCluster completes a cluster's document, and returns one for each of its profiles.
func checkCluster(q *cloud.Request, updated doc.Object, profiles []doc.Object) ([]rules.Part, *cloud.Error) {
	properties := updated.Ensure("properties")
	if properties.Text("kubernetesVersion") == "" {
		properties.Set("kubernetesVersion", cmp.Or(q.Old().Text("properties.kubernetesVersion"), defaultVersion))
	}
	updated.Set(clusterVersion, resolveVersion(properties.Text("kubernetesVersion"), q.Old().Text(clusterVersion)))
	if properties.Text("nodeResourceGroup") == "" {
		name := fmt.Sprintf("MC_%s_%s_%s", q.Parent.Name, q.Path.Name, updated.Text("location"))
		properties.Set("nodeResourceGroup", cmp.Or(q.Old().Text("properties.nodeResourceGroup"), name[:min(len(name), 80)]))
	}
	if !properties.Has("networkProfile.networkPlugin") {
		properties.Ensure("networkProfile").Fill(overlayDefaults)
	}
	updated.Keep(q.Old(), "properties.powerState")
	updated.Fill(clusterDefaults)
	group := properties.Text("nodeResourceGroup")
	switch {
	case q.Resource != nil && !q.Old().Is("properties.nodeResourceGroup", group):
		return nil, cloud.BadRequest("PropertyChangeNotAllowed", "Changing property 'nodeResourceGroup' is not allowed.")
	case q.Resource != nil:
		if err := checkIdle(append(q.Resource.Children("agentPools"), q.Resource)...); err != nil {
			return nil, err
		}
	case len(profiles) == 0:
		return nil, cloud.BadRequest("InvalidParameter", "Required parameter agentPoolProfiles is missing (null).")
	case strings.Contains(group, "/") || q.Cloud.Find("/subscriptions/"+q.Path.Subscription+"/resourceGroups/"+group) != nil:
		return nil, cloud.BadRequest("InvalidParameter", "The node resource group '%s' is not valid or already exists.", group)
	}
	var pools []rules.Part
	for _, profile := range profiles {
		var existing *cloud.Resource
		if q.Resource != nil {
			if existing = q.Resource.Child("agentPools", profile.Text("name")); existing == nil {
				return nil, cloud.BadRequest("BadRequest", "A new agent pool was introduced. Adding agent pools to an existing cluster "+
					"is not allowed through managed cluster operations. For agent pool specific change, please use "+
					"per agent pool operations.")
			}
		}
		pool, err := checkPool(q.Cloud, profile.Text("name"), existing, profile, updated)
		if err != nil {
			return nil, err
		}
		pools = append(pools, rules.Part{Name: profile.Text("name"), Doc: pool})
	}
	return pools, cmp.Or(rules.Check(rules.Write{
		Request: q, Type: clusterType, ID: q.Path.ID, Name: q.Path.Name, Old: q.Old(), New: updated,
		Related: poolsAfter(q.Resource, pools), DefaultVersion: hasDefaultVersion(q.Resource),
	}), checkPoolRules(q, q.Resource, updated, pools...))
}

func checkIdle(all ...*cloud.Resource) *cloud.Error {
	for _, r := range all {
		if r != nil && r.Busy() != nil {
			return cloud.Conflict("OperationNotAllowed",
				"Operation is not allowed because there's an in progress operation (operation ID: %s) on %s. "+
					"Please wait for it to finish before starting a new operation.", r.Busy().ID, r.Name)
		}
	}
	return nil
}

// begin starts an operation on a cluster or a pool, which brings some pools' scale sets up to date.
func begin(q *cloud.Request, r *cloud.Resource, pools []*cloud.Resource, state, duration string) *cloud.Operation {
	op, all := q.Begin(r, retryAfter), append([]*cloud.Resource{r}, pools...)
	for _, part := range all {
		part.State = state
	}
	op.After(r.Duration(duration), func(op *cloud.Operation) {
		if op.Err == nil {
			op.Fail(provision(op, r.Root(), pools))
		}
	})
	op.Finally(func(op *cloud.Operation) {
		for _, part := range all {
			if part.Busy() == nil {
				part.State = op.Status
			}
		}
	})
	return op
}

func deleteCluster(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	for _, pool := range q.Resource.Children("agentPools") {
		if op := pool.Busy(); op != nil && op != pool.Deletion() {
			op.Abort(cloud.Preempted())
		}
	}
	return q.BeginDelete("managedCluster.delete", retryAfter), nil
}

func setPower(state, power string) cloud.Handler {
	return func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
		r, pools := q.Resource, q.Resource.Children("agentPools")
		if err := checkIdle(append(pools, r)...); err != nil {
			return nil, err
		}
		for _, pool := range pools {
			pool.Doc.Set("properties.count", count(pool))
			pool.Doc.Set(powerPath, power)
		}
		r.Doc.Set(powerPath, power)
		return q.Accepted(begin(q, r, pools, state, "managedCluster.update")), nil
	}
}

// abort cancels the running operation, and leaves the resource Canceled (recorded).
func abort(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	r, running := q.Resource, q.Resource.Busy()
	if running == nil || running == r.Deletion() {
		return nil, cloud.Conflict("OperationNotAllowed", "There is no operation on %s that can be aborted.", r.Name)
	}
	op := q.Begin(r, retryAfter)
	running.Abort(cloud.Conflict(cloud.Canceled, "The operation was aborted."))
	op.After(r.Duration("agentPool.update"), nil)
	op.Finally(func(*cloud.Operation) {
		if r.Busy() == nil {
			r.State = cloud.Canceled
		}
	})
	response := q.Accepted(op)
	response.Resource = r
	return response, nil
}

func address(cluster *cloud.Resource) string {
	prefix := cmp.Or(cluster.Doc.Text("properties.dnsPrefix"), cluster.Doc.Text("properties.fqdnSubdomain"), cluster.Name)
	return strings.ToLower(prefix) + "-" + cluster.Cloud().GUID(cluster.Key, "fqdn")[:8]
}

func domain(cluster *cloud.Resource) string {
	return cluster.Cloud().Domain(cluster.Region() + ".azmk8s.io")
}

func fqdn(cluster *cloud.Resource) string {
	if cluster.Doc.Bool("properties.apiServerAccessProfile.enablePrivateCluster") {
		return address(cluster) + ".privatelink." + domain(cluster)
	}
	return address(cluster) + ".hcp." + domain(cluster)
}

func renderCluster(r *cloud.Resource, view doc.Object) {
	properties := view.Ensure("properties")
	view["type"], view["eTag"] = "Microsoft.ContainerService/ManagedClusters", r.Cloud().GUID(r.Key, string(r.Doc.JSON()))
	properties["fqdn"] = address(r) + ".hcp." + domain(r)
	properties["azurePortalFQDN"] = address(r) + ".portal.hcp." + domain(r)
	if private := fqdn(r); private != properties["fqdn"] {
		properties["privateFQDN"] = private
	}
	if properties.Bool("oidcIssuerProfile.enabled") {
		issuer := "https://" + r.Cloud().Domain(r.Region()+".oic.prod-aks.azure.com") + "/" + cloud.Tenant + "/" + r.GUID("issuer") + "/"
		properties.Set("oidcIssuerProfile.issuerURL", issuer)
	}
	properties["resourceUID"] = strings.ReplaceAll(r.GUID("cluster"), "-", "")[:24]
	profiles := []any{}
	for _, pool := range r.Children("agentPools") {
		profile := pool.View().Object("properties")
		profile["name"] = pool.Leaf()
		profiles = append(profiles, profile)
		if profile.Bool("enableAutoScaling") {
			properties.Ensure("autoScalerProfile").Fill(autoscalerDefaults)
		}
	}
	properties["agentPoolProfiles"] = profiles
	for _, name := range []string{"networkProfile.podCidr", "networkProfile.serviceCidr"} {
		if cidr := properties.Text(name); cidr != "" {
			properties.Default(name+"s", []any{cidr})
		}
	}
	if address := r.Cloud().Find(outboundAddressID(r)); address != nil {
		properties.Set("networkProfile.loadBalancerProfile.effectiveOutboundIPs", []any{doc.Ref(address.ID)})
	}
	if identity := r.Cloud().Find(kubeletIdentityID(r)); identity != nil {
		properties.Default("identityProfile.kubeletidentity", doc.Object{
			"resourceId": identity.ID, "clientId": identity.Doc.Text("properties.clientId"),
			"objectId": identity.Doc.Text("properties.principalId"),
		})
	}
}

// credentials gives a kubeconfig with a token and no certificates.
func credentials(user string) cloud.Handler {
	return func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
		r := q.Resource
		kubeconfig := fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: %[1]q
clusters:
- name: %[1]q
  cluster:
    server: %[2]q
contexts:
- name: %[1]q
  context:
    cluster: %[1]q
    user: %[3]q
users:
- name: %[3]q
  user:
    token: %[4]q
`, r.Name, "https://"+fqdn(r)+":443", user+"_"+r.Group+"_"+r.Name, r.GUID(user))
		return cloud.OK(doc.Object{
			"kubeconfigs": []any{doc.Object{"name": user, "value": base64.StdEncoding.EncodeToString([]byte(kubeconfig))}},
		}), nil
	}
}

func putMaintenance(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	q.Body.Object("properties.maintenanceWindow").Fill(doc.Object{"utcOffset": "+00:00", "startDate": q.Cloud.Now().Format(time.DateOnly)})
	response, err := cloud.PlainPut(q)
	response.Status = http.StatusOK // even for a new one (recorded)
	return response, err
}
