package aks

import (
	"slices"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const (
	defaultVersion = "1.33"
	// These hold the whole version that runs, where a client may have asked only for a minor one.
	clusterVersion = "properties.currentKubernetesVersion"
	poolVersion    = "properties.currentOrchestratorVersion"
)

// defaulted marks a cluster that was made without a version, and has kept the one that it was given.
type defaulted struct{}

func hasDefaultVersion(cluster *cloud.Resource) bool {
	return cluster != nil && cluster.Data == defaulted{}
}

// resolveVersion completes a version that has no patch: with the first running one that fits, or else
// with the newest patch (documented). It leaves a malformed version for the rules to refuse.
func resolveVersion(asked string, running ...string) string {
	version, known := catalog.ParseKubernetes(asked)
	if !known || asked != version.Alias() {
		return asked
	}
	for _, text := range running {
		if other, ok := catalog.ParseKubernetes(text); ok && other.Minor == version.Minor {
			return text
		}
	}
	return version.String()
}

func versionKinds() []*cloud.Kind {
	parent := func(q *cloud.Request) (*cloud.Resource, *cloud.Error) { return q.Parent, nil }
	upgradeProfile := func(owner string, describe func(*cloud.Resource) doc.Object) *cloud.Kind {
		return &cloud.Kind{
			Type: owner + "/upgradeProfiles", Dialect: dialect, Find: parent,
			Put: cloud.Unsupported, Patch: cloud.Unsupported, Delete: cloud.Unsupported,
			Get: func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
				return cloud.OK(doc.Object{
					"id": q.Path.ID, "name": "default", "type": q.Path.FullType(), "properties": describe(q.Resource),
				}), nil
			},
		}
	}
	return []*cloud.Kind{upgradeProfile(clusterType, clusterUpgrades), upgradeProfile(poolType, poolUpgrades), {
		Type: namespace + "/locations", Dialect: dialect, Find: parent,
		Get: cloud.Unsupported, Put: cloud.Unsupported, Patch: cloud.Unsupported, Delete: cloud.Unsupported,
		Actions: map[string]cloud.Handler{"get kubernetesversions": listVersions, "get orchestrators": listOrchestrators},
	}}
}

// upgradesFrom returns the listed versions that a control plane can go to in one step.
func upgradesFrom(from catalog.Kubernetes) []catalog.Kubernetes {
	return slices.DeleteFunc(catalog.KubernetesVersions(), func(to catalog.Kubernetes) bool {
		return to.Compare(from) <= 0 || to.Minor > from.Minor+1
	})
}

// poolVersions returns the versions that a cluster's pools can have: its own, and those listed before it.
func poolVersions(cluster *cloud.Resource) []catalog.Kubernetes {
	plane, _ := catalog.ParseKubernetes(cluster.Doc.Text(clusterVersion)) // a rule has checked it
	return append(slices.DeleteFunc(catalog.KubernetesVersions(), func(version catalog.Kubernetes) bool {
		return version.Compare(plane) >= 0 || version.Minor < plane.Minor-catalog.MaxSkew
	}), plane)
}

// each makes an array of objects that have a version as their only member.
func each(member string, versions []catalog.Kubernetes) []doc.Object {
	objects := make([]doc.Object, len(versions))
	for i, version := range versions {
		objects[i] = doc.Object{member: version.String()}
	}
	return objects
}

func clusterUpgrades(cluster *cloud.Resource) doc.Object {
	version, _ := catalog.ParseKubernetes(cluster.Doc.Text(clusterVersion))
	return doc.Object{"controlPlaneProfile": doc.Object{
		"kubernetesVersion": version.String(), "osType": "Linux", "upgrades": doc.Array(each("kubernetesVersion", upgradesFrom(version))),
	}}
}

func poolUpgrades(pool *cloud.Resource) doc.Object {
	version, _ := catalog.ParseKubernetes(pool.Doc.Text(poolVersion))
	newer := slices.DeleteFunc(poolVersions(pool.Parent), func(other catalog.Kubernetes) bool { return other.Compare(version) <= 0 })
	return doc.Object{
		"kubernetesVersion": version.String(), "osType": pool.Doc.Text("properties.osType"), "latestNodeImageVersion": nodeImage,
		"upgrades": doc.Array(each("kubernetesVersion", newer)),
	}
}

func listPoolVersions(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	versions := each("kubernetesVersion", poolVersions(q.Resource))
	versions[len(versions)-1]["default"] = true
	return cloud.OK(doc.Object{
		"id": q.Resource.ID + "/availableagentpoolversions", "name": "default", "type": clusterType + "/availableAgentpoolVersions",
		"properties": doc.Object{"agentPoolVersions": doc.Array(versions)},
	}), nil
}

// listVersions lists by minor version, as today's clients ask.
func listVersions(*cloud.Request) (*cloud.Response, *cloud.Error) {
	var minors []doc.Object
	for _, version := range catalog.KubernetesVersions() {
		if len(minors) == 0 || !minors[len(minors)-1].Is("version", version.Alias()) {
			minors = append(minors, doc.Object{
				"version": version.Alias(), "isDefault": version.Alias() == defaultVersion, "patchVersions": doc.Object{},
				"capabilities": doc.Object{"supportPlan": []any{"KubernetesOfficial", "AKSLongTermSupport"}},
			})
		}
		upgrades := []any{}
		for _, to := range upgradesFrom(version) {
			upgrades = append(upgrades, to.String())
		}
		minors[len(minors)-1].Object("patchVersions")[version.String()] = doc.Object{"upgrades": upgrades}
	}
	return cloud.OK(doc.Object{"values": doc.Array(minors)}), nil
}

// listOrchestrators is the older form of listVersions.
func listOrchestrators(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	describe := func(versions []catalog.Kubernetes) []doc.Object {
		objects := each("orchestratorVersion", versions)
		for _, object := range objects {
			object["orchestratorType"] = "Kubernetes"
		}
		return objects
	}
	versions := catalog.KubernetesVersions()
	orchestrators := describe(versions)
	for i, version := range versions {
		orchestrators[i]["upgrades"] = doc.Array(describe(upgradesFrom(version)))
		orchestrators[i]["default"] = version.String() == resolveVersion(defaultVersion)
	}
	return cloud.OK(doc.Object{
		"id": q.Path.ID + "/orchestrators", "name": "default", "type": namespace + "/locations/orchestrators",
		"properties": doc.Object{"orchestrators": doc.Array(orchestrators)},
	}), nil
}
