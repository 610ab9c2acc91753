package engine

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/condition"
)

// objects selects Kubernetes objects: KIND[/NAME] and its options.
type objects struct {
	text            string
	kind            schema.GroupKind
	name, namespace pattern
	cluster         string
	filter
}

// filter is where= and first=, which objects and Azure resources share.
type filter struct {
	where *condition.Condition
	first int
}

// object is a selected object and the cluster that holds it.
type object struct {
	*unstructured.Unstructured
	cluster *harness.Cluster
}

func (a *arguments) objects() objects {
	selected := a.objectsNamed(a.word("the object"))
	selected.filter = a.filter()
	return selected
}

func (a *arguments) objectsNamed(text string) objects {
	selected := objects{text: text, name: "*", namespace: a.pattern("namespace"), cluster: a.option("in", "")}
	kind, name, named := strings.Cut(text, "/")
	var err error
	selected.kind, err = a.known.parseKind(kind)
	a.check(err)
	if named {
		if name == "" || strings.Contains(name, "/") {
			a.failf("%.60q is not KIND or KIND/NAME; a namespace is given with namespace=", text)
		}
		selected.name, err = parsePattern(name)
		a.check(err)
	}
	return selected
}

func (a *arguments) filter() filter {
	return filter{where: parsedOption(a, "where", nil, condition.Compile), first: a.integer("first", math.MaxInt)}
}

// holds evaluates a condition that may be nil.
func holds(c *condition.Condition, self map[string]any) (bool, error) {
	if c == nil {
		return true, nil
	}
	return c.Holds(self)
}

// clustersFor returns the clusters in which to look.
func (r *Run) clustersFor(selected objects) ([]*harness.Cluster, error) {
	if selected.cluster != "" || selected.kind != nodeKind || r.bare {
		cluster, err := r.cluster(selected.cluster)
		return []*harness.Cluster{cluster}, err
	}
	return r.workloads(), nil
}

// cluster returns the cluster that in= names, or else the management cluster in use.
func (r *Run) cluster(name string) (*harness.Cluster, error) {
	if name == "" {
		return r.Kube, nil
	}
	if cluster := r.World.Cluster(name); cluster != nil {
		return cluster, nil
	}
	return nil, fmt.Errorf("no cluster %q is running", name)
}

// workloads returns the workload clusters that are up.
func (r *Run) workloads() []*harness.Cluster {
	var workloads []*harness.Cluster
	for _, stored := range r.Kube.Objects(clusterKind) {
		if cluster := r.World.Cluster(gjson.GetBytes(stored, "metadata.name").Str); cluster != nil {
			workloads = append(workloads, cluster)
		}
	}
	return workloads
}

// findObjects looks without a request, so it takes no time and leaves no trace.
func (r *Run) findObjects(selected objects) ([]object, error) {
	clusters, err := r.clustersFor(selected)
	if err != nil {
		return nil, err
	}
	var found []object
	for _, cluster := range clusters {
		for _, stored := range cluster.Objects(selected.kind) {
			metadata := gjson.GetBytes(stored, "metadata")
			if len(found) == selected.first || !selected.name.matches(metadata.Get("name").Str) ||
				!selected.namespace.matches(metadata.Get("namespace").Str) {
				continue
			}
			o := object{&unstructured.Unstructured{}, cluster}
			if err := o.UnmarshalJSON(stored); err != nil {
				return nil, err
			}
			if ok, err := holds(selected.where, o.Object); err != nil {
				return nil, err
			} else if ok {
				found = append(found, o)
			}
		}
	}
	return found, nil
}

// errNoMatch is the failure of a command that has nothing to act on.
var errNoMatch = errors.New("nothing matches")

// forEach returns the action that does something to each selected object.
func (selected objects) forEach(do func(*Run, object) error) action {
	return func(r *Run) error {
		found, err := r.findObjects(selected)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return fmt.Errorf("%w %s", errNoMatch, selected.text)
		}
		for _, o := range found {
			if err := do(r, o); err != nil {
				return fmt.Errorf("%s: %w", o, err)
			}
		}
		return nil
	}
}

func (o object) String() string { return strings.ToLower(o.GetKind()) + "/" + o.GetName() }
