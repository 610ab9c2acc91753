package invariant

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/view"
)

const templateKind = "AzureMachineTemplate"

// publications are what the provider tells others than Azure, and what it has to go on.
type publications struct {
	*records
	secrets map[key][]byte
	sizes   sizeLists
}

// publishedIsTrue: at rest, what others read from the provider is there and is right: the cloud
// provider's configuration, failure domains, a template's capacity, and a borrowed network's ranges.
func publishedIsTrue(r *records) harness.Invariant {
	p := &publications{r, map[key][]byte{}, sizeLists{}}
	return r.whenSettled("published-is-true", p.observe, func() (found []string) {
		for _, k := range r.inCharge(azureClusterKind, azureMachineKind, poolKind, templateKind) {
			cluster, exists := (&survey{records: r, object: k}).ofCluster(azureClusterKind)
			last := r.objects[key{k.cluster, strings.ToLower(k.kind), k.namespace, k.name}].last
			if !exists || !r.isResync(last) && !r.isFollowed(k) || last.refused {
				continue
			}
			for _, c := range p.statements(k, cluster) {
				if !strings.EqualFold(c.actual, c.wanted) {
					found = append(found, fmt.Sprintf("%s should have %s as %s, but has %s",
						k, cmp.Or(c.wanted, "nothing"), c.what, cmp.Or(c.actual, "nothing")))
				}
			}
		}
		return found
	})
}

func (p *publications) observe(e trace.Event) {
	if e.Kind == trace.KindKube && e.Kube.GVK.Kind == "Secret" {
		for _, change := range e.Kube.Changes {
			p.secrets[key{cluster: e.Cluster, namespace: change.Namespace, name: change.Name}] = change.After
		}
	}
	p.sizes.observe(e)
}

// A statement is something that an object should say, beside what it does say.
type statement struct{ what, wanted, actual string }

func (p *publications) statements(k, cluster key) []statement {
	spec := p.field(k, choose(k.kind == templateKind, "spec.template.spec", "spec"))
	switch {
	case k.kind == azureClusterKind:
		return slices.Concat(p.zoneStatements(k), p.rangeStatements(k))
	case k.kind == templateKind:
		return slices.Concat(p.configStatements(k, cluster, spec), p.capacityStatements(k, cluster, spec))
	case p.current(k).Annotated(clusterv1.TemplateClonedFromNameAnnotation) && k.kind == azureMachineKind:
		return nil // it uses its template's configuration
	default:
		return p.configStatements(k, cluster, spec)
	}
}

// zoneStatements asks for the zones of the location, unless the user has a say in them.
func (p *publications) zoneStatements(k key) (all []statement) {
	if p.field(k, "spec.[extendedLocation,failureDomains].0").Exists() {
		return nil
	}
	for _, zone := range p.sizes.find(p.field(k, "spec.location"), "locationInfo.0.zones.#>0").Get("locationInfo.0.zones").Array() {
		path := "status.failureDomains." + zone.Str + ".controlPlane"
		all = append(all, statement{path, "true", p.field(k, path).String()})
	}
	return all
}

// rangeStatements asks that the spec names the ranges which the network has, even if it is the user's.
func (p *publications) rangeStatements(k key) (all []statement) {
	if _, made := p.current(k).Metadata.Labels[clusterv1.ClusterTopologyOwnedLabel]; made {
		return nil
	}
	for _, part := range p.field(k, "spec.networkSpec.[[vnet],subnets]|@flatten").Array() {
		id := part.Get("id").Str
		if id == "" || p.edited[strings.ToLower(id)] {
			continue
		}
		actual := p.document(id).Get("properties.[addressSpace.addressPrefixes,addressPrefixes,addressPrefix]|@flatten")
		if first := part.Get("cidrBlocks.0").Str; actual.Get("0").Exists() && !strings.Contains(actual.Raw, `"`+first+`"`) {
			all = append(all, statement{"the range of " + part.Get("name").Str, actual.Get("0").Str, first})
		}
	}
	return all
}

func (p *publications) capacityStatements(k, cluster key, spec gjson.Result) []statement {
	size := p.sizes.named(p.field(cluster, "spec.location"), spec.Get("vmSize").Str)
	if !size.Exists() {
		return nil
	}
	architecture := choose(capability(size, "CpuArchitectureType").Str == "Arm64", "arm64", "amd64")
	return []statement{
		{"status.capacity.cpu", capability(size, "vCPUs").Str, p.field(k, "status.capacity.cpu").String()},
		{"status.nodeInfo.architecture", architecture, p.field(k, "status.nodeInfo.architecture").Str},
	}
}

// configStatements are about the Secret that the cloud provider reads, unless the user has made that.
func (p *publications) configStatements(k, cluster key, spec gjson.Result) []statement {
	name := k.name + "-azure-json"
	secret := p.secrets[key{cluster: k.cluster, namespace: k.namespace, name: name}]
	if secret == nil {
		return []statement{{"its cloud provider's configuration", "secret/" + name, ""}}
	}
	if view.Parse(secret).Owner(k.kind) != k.name {
		return nil
	}
	data, _ := base64.StdEncoding.DecodeString(gjson.GetBytes(secret, `data.azure\.json`).Str) // the API server has checked it
	managed := spec.Get("identity").Str == "SystemAssigned" || spec.Get("identity").Str == "UserAssigned"
	var all []statement
	for _, field := range [][2]string{
		{"subscriptionId", p.field(cluster, "spec.subscriptionID").Str},
		{"location", p.field(cluster, "spec.location").Str},
		{"extendedLocationName", p.field(cluster, "spec.extendedLocation.name").Str},
		{"useManagedIdentityExtension", fmt.Sprint(managed)},
	} {
		all = append(all, statement{field[0] + " in secret/" + name, field[1], gjson.GetBytes(data, field[0]).String()})
	}
	return all
}
