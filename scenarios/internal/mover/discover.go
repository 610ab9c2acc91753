package mover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type object = unstructured.Unstructured

var (
	clusterKind = clusterv1.GroupVersion.WithKind("Cluster").GroupKind()
	machineKind = clusterv1.GroupVersion.WithKind("Machine").GroupKind()
)

func isCluster(o *object) bool { return o.GroupVersionKind().GroupKind() == clusterKind }

func name(o *object) string { return strings.ToLower(o.GetKind()) + "/" + o.GetName() }

// blank returns an object that only names o, for a request to fill.
func blank(o *object) *object {
	named := &object{}
	named.SetGroupVersionKind(o.GroupVersionKind())
	named.SetNamespace(o.GetNamespace())
	named.SetName(o.GetName())
	return named
}

// A kind is one that a move looks at, with the labels of its CRD.
type kind struct {
	schema.GroupVersionKind
	labels map[string]string
}

func listKinds(ctx context.Context, from client.Client) ([]kind, error) {
	var crds apiextensionsv1.CustomResourceDefinitionList
	if err := retry(ctx, requestBackoff, func() error {
		return from.List(ctx, &crds, client.HasLabels{clusterctlv1.ClusterctlLabel})
	}); err != nil {
		return nil, fmt.Errorf("listing CRDs: %w", err)
	}
	kinds := []kind{
		{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Secret")},
		{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ConfigMap")},
	}
	for _, crd := range crds.Items {
		for _, version := range crd.Spec.Versions {
			if version.Storage {
				kinds = append(kinds, kind{schema.GroupVersionKind{
					Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind,
				}, crd.Labels})
			}
		}
	}
	return kinds, nil
}

// discover returns what is to be moved, owners first: the Clusters and their classes, whatever is
// labelled for a move, and all that they own.
func discover(ctx context.Context, from client.Client) ([]*object, error) {
	kinds, err := listKinds(ctx, from)
	if err != nil {
		return nil, err
	}
	var all []*object
	roots, chosen := map[types.UID]bool{}, map[types.UID]bool{}
	for _, kind := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := retry(ctx, requestBackoff, func() error { return from.List(ctx, list) }); err != nil {
			return nil, fmt.Errorf("listing %s objects: %w", kind.Kind, err)
		}
		for _, o := range list.Items {
			labelled := func(label string) bool {
				_, onKind := kind.labels[label]
				_, onObject := o.GetLabels()[label]
				return onKind || onObject
			}
			all = append(all, &o)
			roots[o.GetUID()] = isCluster(&o) || kind.Kind == "ClusterClass" || labelled(clusterctlv1.ClusterctlMoveHierarchyLabel)
			chosen[o.GetUID()] = labelled(clusterctlv1.ClusterctlMoveLabel)
		}
	}
	return order(all, roots, chosen), nil
}

// order returns the roots, their descendants and the chosen, in waves: each wave
// holds the objects whose owners are all in earlier ones.
func order(all []*object, roots, chosen map[types.UID]bool) []*object {
	waiting := map[types.UID]bool{}
	owners := map[*object][]types.UID{}
	for _, o := range all {
		waiting[o.GetUID()], owners[o] = true, ownersOf(o, all)
	}
	var ordered []*object
	for {
		var wave []*object
		for _, o := range all {
			if waiting[o.GetUID()] && !slices.ContainsFunc(owners[o], func(owner types.UID) bool { return waiting[owner] }) {
				wave = append(wave, o)
			}
		}
		if len(wave) == 0 {
			return ordered
		}
		for _, o := range wave {
			uid := o.GetUID()
			waiting[uid] = false
			roots[uid] = roots[uid] || slices.ContainsFunc(owners[o], func(owner types.UID) bool { return roots[owner] })
			if roots[uid] || chosen[uid] {
				ordered = append(ordered, o)
			}
		}
	}
}

// ownersOf takes a Secret without owners to belong to the Cluster that it is named after.
func ownersOf(o *object, all []*object) []types.UID {
	var owners []types.UID
	for _, owner := range o.GetOwnerReferences() {
		owners = append(owners, owner.UID)
	}
	if cluster, _, err := secret.ParseSecretName(o.GetName()); err == nil && owners == nil && o.GetKind() == "Secret" {
		for _, other := range all {
			if isCluster(other) && other.GetName() == cluster && other.GetNamespace() == o.GetNamespace() {
				owners = append(owners, other.GetUID())
			}
		}
	}
	return owners
}
