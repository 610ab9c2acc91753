package envtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// define has kube-apiserver serve these CRDs, and waits until it does.
func (s *server) define(wanted ...*apiserver.Definition) error {
	s.copiesMutex.Lock()
	defer s.copiesMutex.Unlock()
	wanted = slices.DeleteFunc(wanted, func(d *apiserver.Definition) bool { return s.copies[d.Resource()] == d })
	if len(wanted) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for _, d := range wanted {
		if err := s.createCopy(ctx, d); err != nil {
			return fmt.Errorf("installing %s: %w", d.CRD.Name, err)
		}
	}
	for _, d := range wanted {
		if err := retry(ctx, func() error { return s.checkServed(ctx, d) }); err != nil {
			return fmt.Errorf("CRD %s: %w", d.CRD.Name, err)
		}
	}
	return nil
}

// createCopy never updates a CRD, because nothing would show when kube-apiserver
// had noticed. It removes the old one from etcd, which leaves its objects alone.
func (s *server) createCopy(ctx context.Context, d *apiserver.Definition) error {
	for resource, old := range s.copies {
		if resource == d.Resource() || old.SharedName(d.CRD) != "" {
			if err := s.storage.remove(apiserver.StorageKey(apiserver.CRDs, "", old.CRD.Name)); err != nil {
				return err
			}
			delete(s.copies, resource)
		}
	}
	address := apiextensionsv1.WebhookClientConfig{URL: s.webhooks.url(conversionPath), CABundle: s.webhooks.certificate()}
	if err := s.kube.Create(ctx, d.WorkingCopy(address).DeepCopy()); err != nil {
		return err
	}
	s.copies[d.Resource()] = d
	return nil
}

// checkServed reports what kube-apiserver has yet to do for a new CRD.
func (s *server) checkServed(ctx context.Context, d *apiserver.Definition) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := s.kube.Get(ctx, client.ObjectKey{Name: d.CRD.Name}, &crd); err != nil {
		return err
	}
	if !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
		return fmt.Errorf("not established: %v", crd.Status.Conditions)
	}
	apihelpers.FindCRDCondition(&crd, apiextensionsv1.Established).LastTransitionTime = apiserver.LongAgo
	if err := s.kube.Status().Update(ctx, &crd); err != nil {
		return err
	}
	served := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served })
	if served < 0 {
		return nil
	}
	// A list could need a conversion. No object has this name, and only the CRD's own handler says so.
	const absent = "No_Such_Object"
	scope := ""
	if crd.Spec.Scope == apiextensionsv1.NamespaceScoped {
		scope = "namespaces/default"
	}
	response, err := s.get(path.Join("/apis", crd.Spec.Group, crd.Spec.Versions[served].Name, scope, crd.Spec.Names.Plural, absent))
	if err == nil && gjson.GetBytes(response.Body, "details.name").Str != absent {
		err = fmt.Errorf("not served: %s", response.Body)
	}
	return err
}

// hasHad reports whether kube-apiserver was ever given a CRD in an API group, even
// by an earlier cluster.
func (s *server) hasHad(group string) bool {
	s.copiesMutex.Lock()
	defer s.copiesMutex.Unlock()
	return s.copies.HasGroup(group)
}

// inRegistry reports whether it is the registry that knows an API group's kinds.
func (c *cluster) inRegistry(group string) bool {
	return group == registrationv1.GroupName || c.Definitions().HasGroup(group) || c.server.hasHad(group)
}

// discover shows the cluster's CRDs in place of kube-apiserver's working copies.
func (c *cluster) discover(in apiserver.Request, path string) (apiserver.Response, error) {
	switch parts := strings.Split(strings.Trim(path, "/"), "/"); {
	case parts[0] != "apis" || in.Method != http.MethodGet:
	case len(parts) == 1:
		return c.listGroups()
	case c.inRegistry(parts[1]):
		return c.registry.Do(in)
	}
	return c.server.do(in)
}

// listGroups answers in the unaggregated format, to which every client falls back.
func (c *cluster) listGroups() (response apiserver.Response, err error) {
	all := metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}}
	for _, source := range []struct {
		do         func(apiserver.Request) (apiserver.Response, error)
		isRegistry bool
	}{{c.server.do, false}, {c.registry.Do, true}} {
		response, err = source.do(apiserver.Request{Method: http.MethodGet, URI: "/apis", Accept: runtime.ContentTypeJSON})
		if err != nil || response.Status != http.StatusOK {
			return response, err
		}
		var list metav1.APIGroupList
		if err := json.Unmarshal(response.Body, &list); err != nil {
			return response, err
		}
		for _, group := range list.Groups {
			if c.inRegistry(group.Name) == source.isRegistry {
				all.Groups = append(all.Groups, group)
			}
		}
	}
	response.Body, err = json.Marshal(all)
	return response, err
}
