package embedded

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// serverVersion follows k8s.io/apiserver in go.mod.
var serverVersion = version.Info{Major: "1", Minor: "36", GitVersion: "v1.36.3"}

// discovery maps a path to its JSON document. The documents are in the
// unaggregated format, to which every client falls back. The resource lists of
// the built-in groups come from the REST installer instead.
type discovery map[string]any

func typeMeta(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

func newDiscovery(definitions map[string]*definition) discovery {
	d := discovery{
		"":         metav1.RootPaths{Paths: []string{"/api", "/apis", "/healthz", "/livez", "/readyz", "/version"}},
		"/api":     metav1.APIVersions{TypeMeta: typeMeta("APIVersions"), Versions: []string{"v1"}},
		"/apis":    &metav1.APIGroupList{TypeMeta: typeMeta("APIGroupList")},
		"/version": serverVersion,
	}
	for _, k := range kinds {
		if k.version != core {
			d.addVersion(k.version)
		}
	}
	for _, review := range apiserver.Reviews {
		d.addResources(schema.GroupVersion{Group: review.Group, Version: review.Version}, []metav1.APIResource{{
			Name: review.Name, SingularName: strings.ToLower(review.Kind), Kind: review.Kind, Namespaced: review.Namespaced,
			Verbs: []string{"create"},
		}})
	}
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		crd := definitions[name].CRD
		for _, v := range crd.Spec.Versions {
			d.addResources(schema.GroupVersion{Group: crd.Spec.Group, Version: v.Name}, customAPIResources(crd, v))
		}
	}
	return d
}

func (d discovery) route(path string) (http.Handler, error) {
	path = strings.TrimSuffix(path, "/")
	if document := d[path]; document != nil {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			responsewriters.WriteRawJSON(http.StatusOK, document, w)
		}), nil
	}
	if path == "/healthz" || path == "/livez" || path == "/readyz" {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, _ = w.Write([]byte("ok")) // a recorder cannot fail
		}), nil
	}
	for _, builtin := range builtinVersions() {
		if path == apiRoot(builtin.version)+"/"+builtin.version.String() {
			err := builtin.install()
			return builtin.handler, err
		}
	}
	return nil, nil
}

func (d discovery) addVersion(added schema.GroupVersion) {
	all := d["/apis"].(*metav1.APIGroupList)
	i := slices.IndexFunc(all.Groups, func(group metav1.APIGroup) bool { return group.Name == added.Group })
	if i < 0 {
		i, all.Groups = len(all.Groups), append(all.Groups, metav1.APIGroup{Name: added.Group})
	}
	group := &all.Groups[i]
	group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{GroupVersion: added.String(), Version: added.Version})
	slices.SortFunc(group.Versions, func(a, b metav1.GroupVersionForDiscovery) int {
		return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
	})
	group.Versions = slices.Compact(group.Versions)
	group.PreferredVersion = group.Versions[0]
	d["/apis/"+added.Group] = metav1.APIGroup{
		TypeMeta: typeMeta("APIGroup"), Name: group.Name, Versions: group.Versions, PreferredVersion: group.PreferredVersion,
	}
}

func (d discovery) addResources(groupVersion schema.GroupVersion, resources []metav1.APIResource) {
	if len(resources) == 0 {
		return
	}
	path := "/apis/" + groupVersion.String()
	list, found := d[path].(*metav1.APIResourceList)
	if !found {
		list = &metav1.APIResourceList{TypeMeta: typeMeta("APIResourceList"), GroupVersion: groupVersion.String()}
		d[path] = list
		d.addVersion(groupVersion)
	}
	list.APIResources = append(list.APIResources, resources...)
}

// customAPIResources returns the resource and subresources that one version of a CRD serves.
func customAPIResources(crd *apiextensionsv1.CustomResourceDefinition, v apiextensionsv1.CustomResourceDefinitionVersion,
) []metav1.APIResource {
	if !v.Served {
		return nil
	}
	names, namespaced := crd.Spec.Names, crd.Spec.Scope == apiextensionsv1.NamespaceScoped
	resources := []metav1.APIResource{{
		Name: names.Plural, SingularName: names.Singular, Kind: names.Kind, Namespaced: namespaced,
		ShortNames: names.ShortNames, Categories: names.Categories,
		Verbs: []string{"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"},
	}}
	verbs := []string{"get", "patch", "update"}
	if v.Subresources != nil && v.Subresources.Status != nil {
		resources = append(resources, metav1.APIResource{
			Name: names.Plural + "/status", Kind: names.Kind, Namespaced: namespaced, Verbs: verbs,
		})
	}
	if v.Subresources != nil && v.Subresources.Scale != nil {
		resources = append(resources, metav1.APIResource{
			Name: names.Plural + "/scale", Group: "autoscaling", Version: "v1", Kind: "Scale", Namespaced: namespaced, Verbs: verbs,
		})
	}
	return resources
}
