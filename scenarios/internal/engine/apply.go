package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios/internal/admission"
	"github.com/azsim/azsim/scenarios/internal/manifest"
)

var assignment = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)

func parseApply(c *checker, a *arguments) (action, error) {
	if len(a.words) == 0 {
		a.failf("the file is missing")
		return nil, a.err
	}
	name, into := a.take(0), a.option("in", "") // a file's name may hold an equals sign
	given := map[string]string{}
	for _, word := range a.rest() {
		if match := assignment.FindStringSubmatch(word); match != nil {
			given[match[1]] = match[2]
		} else {
			a.failf("%.40q is not NAME=VALUE", word)
		}
	}
	if a.err != nil {
		return nil, a.err
	}
	written, err := c.readManifest(name, given)
	if err != nil {
		return nil, err
	}
	if err := c.learnKinds(written); err != nil {
		return nil, err
	}
	kept, err := c.admit(written)
	return func(r *Run) error {
		r.learnKinds(kept)
		cluster, err := r.cluster(into)
		if err != nil {
			return err
		}
		if err := r.switchOn(kept); err != nil {
			return err
		}
		for _, o := range kept {
			if err := r.apply(cluster, o); err != nil {
				return err
			}
		}
		return nil
	}, err
}

// readManifest parses a manifest, and adds the variables that it took from
// outside to the portable form of the line.
func (c *checker) readManifest(name string, given map[string]string) ([]manifest.Object, error) {
	f, err := c.file(name)
	if err != nil {
		return nil, err
	}
	used, outside := map[string]bool{}, map[string]string{}
	written, err := manifest.Parse(f.origin, f.firstLine, f.data, func(variable string) (string, bool) {
		used[variable] = true
		value, set := given[variable]
		if !set && !f.library && c.sources.Variables != nil {
			if value, set = c.sources.Variables(variable); set {
				outside[variable] = value
			}
		}
		return value, set
	})
	for _, variable := range slices.Sorted(maps.Keys(given)) {
		// A variable in the default of another may go unread, so the text decides.
		if !used[variable] && !regexp.MustCompile(`\$\{\s*`+variable+`\b`).Match(f.data) {
			return nil, fmt.Errorf("%s has no variable %s%s", name, variable, input.Suggest(variable, slices.Sorted(maps.Keys(used))))
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(outside)) {
		if word := variable + "=" + outside[variable]; !slices.Contains(c.portable.Args, word) {
			c.portable.Args = append(c.portable.Args, word)
		}
	}
	maps.Copy(outside, given)
	c.findSecrets(f, written, outside)
	return written, err
}

// admit checks objects as the webhooks would, and returns those that are not skipped.
func (c *checker) admit(written []manifest.Object) ([]manifest.Object, error) {
	var kept []manifest.Object
	var errs []error
	for _, o := range written {
		for _, note := range slices.Concat(o.Notes, admission.StandIn(o, c.isOwn)) {
			c.warn(note.Error())
		}
		if c.isOwn(o.GroupVersionKind().GroupKind()) {
			kept, c.Objects = append(kept, o), append(c.Objects, inNamespace(o.Unstructured))
			continue
		}
		admitted, err := admission.Admit(context.Background(), inNamespace(o.Unstructured), nil)
		if skipped, ok := errors.AsType[*admission.Skipped](err); ok {
			c.warn(o.Errorf("", "%w", skipped).Error())
		} else if err != nil {
			errs = append(errs, refused(o, err))
		} else {
			kept, c.Objects = append(kept, o), append(c.Objects, admitted)
			// A class names its resource group only as it runs, too late for the guard of a real subscription.
			if admitted.GetKind() == "ClusterClass" {
				c.needsFake()
			}
			// Azure offers an edge zone only to a subscription that has been approved for it.
			if zone, _, _ := unstructured.NestedString(admitted.Object, "spec", "extendedLocation", "name"); zone != "" {
				c.needsFake()
			}
			for _, slip := range unusedFields(admitted.GroupVersionKind().GroupKind(), admitted.Object) {
				c.warn(o.Errorf(slip.path, "%s %s: %s", o.GetKind(), o.GetName(), slip).Error())
			}
		}
	}
	return kept, errors.Join(errs...)
}

// inNamespace returns a copy that has a namespace. Clients drop it again for
// kinds that have none.
func inNamespace(o *unstructured.Unstructured) *unstructured.Unstructured {
	o = o.DeepCopy()
	if o.GetNamespace() == "" {
		o.SetNamespace(metav1.NamespaceDefault)
	}
	return o
}

// refused blames the line of the manifest that an error is about.
func refused(o manifest.Object, err error) error {
	explained := admission.Explain(err)
	return o.Errorf(explained.Path, "%s %s: %w", o.GetKind(), o.GetName(), explained)
}

func (r *Run) apply(cluster *harness.Cluster, o manifest.Object) error {
	ctx := r.World.Context()
	wanted := r.relocate(inNamespace(o.Unstructured))
	admitted, err := r.admit(wanted, nil)
	if err != nil {
		return refused(o, err)
	}
	// Defaults must not overwrite what controllers have filled in since, so an
	// update is worked out from the manifest's own words where it can be.
	if wanted.GroupVersionKind() != admitted.GroupVersionKind() {
		wanted = admitted
	}
	applied, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	key := admitted.GetKind() + " " + client.ObjectKeyFromObject(admitted).String()
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(admitted.GroupVersionKind())
	if err = cluster.Reader().Get(ctx, client.ObjectKeyFromObject(admitted), stored); apierrors.IsNotFound(err) {
		err = r.create(cluster, admitted)
	} else if err == nil {
		err = r.update(object{stored, cluster}, r.applied[key], applied)
	}
	r.applied[key] = applied
	if meta.IsNoMatchError(err) && r.isOwn(admitted) {
		return o.Errorf("kind", "%s %s: the cluster does not serve that kind; install or apply its CRD first", o.GetKind(), o.GetName())
	} else if meta.IsNoMatchError(err) { // the embedded server has only the usual built-in kinds
		r.print(o.Errorf("", "skipping %s %s: the API server does not serve that kind", o.GetKind(), o.GetName()).Error())
		return nil
	}
	if _, denied := errors.AsType[*admission.Error](err); denied || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return refused(o, err)
	}
	return err
}

// relocate moves an object to the subscription and region of the run, if it has its own.
func (r *Run) relocate(o *unstructured.Unstructured) *unstructured.Unstructured {
	spec, _ := o.Object["spec"].(map[string]any)
	if _, located := spec["location"]; located && r.options.Location != "" {
		spec["location"] = r.options.Location
	}
	if _, owned := spec["identityRef"]; (owned || spec["subscriptionID"] != nil) && r.options.Subscription != "" {
		spec["subscriptionID"] = r.options.Subscription
	}
	return o
}

// create makes an object and, if need be, its namespace.
func (r *Run) create(cluster *harness.Cluster, o *unstructured.Unstructured) error {
	ctx, user := r.World.Context(), r.user(cluster)
	namespaced, err := user.IsObjectNamespaced(o)
	if err != nil {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.GetNamespace()}}
	switch {
	case !namespaced:
		o.SetNamespace("")
	case namespace.Name != metav1.NamespaceDefault &&
		apierrors.IsNotFound(cluster.Reader().Get(ctx, client.ObjectKeyFromObject(namespace), &corev1.Namespace{})):
		if err := user.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	if r.isOwn(o) { // nothing else has looked for a misspelt field
		return user.Create(ctx, o, client.FieldValidation(metav1.FieldValidationStrict))
	}
	return user.Create(ctx, o)
}

// update does what kubectl apply does: it sets the fields of the manifest, and
// removes those that the previous manifest had and this one lacks.
func (r *Run) update(stored object, previous, wanted []byte) error {
	current, err := stored.MarshalJSON()
	if err != nil {
		return err
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(previous, wanted, current)
	if err != nil {
		return err
	}
	return r.patch(stored, patch)
}
