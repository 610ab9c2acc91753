package invariant

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
)

// builtToSpec: at rest, what was made for an object is as its spec describes it. A
// resource that someone else has edited is passed over, and so is an object that
// Azure keeps refusing.
func builtToSpec(r *records) harness.Invariant {
	return r.whenSettled("built-to-spec", nil, func() (found []string) {
		for _, k := range r.inCharge(azureClusterKind, azureMachineKind, poolKind, controlPlaneKind, agentPoolKind) {
			if r.objects[key{k.cluster, strings.ToLower(k.kind), k.namespace, k.name}].last.refused {
				continue
			}
			s := &survey{records: r, object: k}
			switch k.kind {
			case azureClusterKind:
				s.checkNetwork()
			case controlPlaneKind:
				s.checkManagedCluster()
			case agentPoolKind:
				s.checkAgentPool()
			default:
				s.checkCompute()
			}
			found = append(found, s.found...)
		}
		return found
	})
}

// A survey compares one object with Azure.
type survey struct {
	*records
	object key
	found  []string
}

// A part is a resource that is being compared.
type part struct {
	gjson.Result
	survey *survey
	// judged is false if the resource is missing, or not the object's to shape.
	judged bool
}

// part returns a resource that should exist.
func (s *survey) part(id string) part {
	document := s.document(id)
	if !document.Exists() {
		target, _ := fakearm.ParseID(id)
		s.found = append(s.found, fmt.Sprintf("%s asks for %s, which Azure lacks", s.object, target))
	}
	return part{document, s, document.Exists() && !s.edited[strings.ToLower(id)]}
}

// owned is part for a resource that the user may have brought. Its tags are compared too.
func (s *survey) owned(id string) part {
	p := s.part(id)
	p.judged = p.judged && claims([]byte(p.Raw))
	p.expectTags(p.Get("tags"), s.object)
	return p
}

func (p part) expect(what, wanted, actual string) {
	if p.judged && !strings.EqualFold(wanted, actual) {
		target, _ := fakearm.ParseID(p.Get("id").Str)
		p.survey.found = append(p.survey.found, fmt.Sprintf("%s should have %s as its %s, but has %s",
			target, cmp.Or(wanted, "nothing"), what, cmp.Or(actual, "nothing")))
	}
}

// has compares a field with a value of the spec, if that is set.
func (p part) has(field string, wanted gjson.Result) {
	if len(wanted.Array()) > 0 {
		p.expect(strings.TrimPrefix(field, "properties."), wanted.String(), p.Get(field).String())
	}
}

// names requires that a field has a name in it, alone or at the end of an ID.
func (p part) names(what, field, name string) {
	text, name := strings.ToLower(p.Get(field).Raw), strings.ToLower(name)
	if name != "" {
		p.expect(what, name, choose(strings.Contains(text, `"`+name+`"`) || strings.Contains(text, "/"+name+`"`), name, ""))
	}
}

// expectTags requires the additionalTags of the last of some objects, with those that
// it inherits from the others, and none that they have ceased to ask for.
func (p part) expectTags(actual gjson.Result, objects ...key) {
	wanted, dropped := map[string]string{}, map[string]string{}
	for _, k := range objects {
		for _, v := range p.survey.stored[k] {
			for name, value := range gjson.GetBytes(v.stored, "spec.additionalTags").Map() {
				dropped[name] = value.Str
			}
		}
		for name, value := range p.survey.field(k, "spec.additionalTags").Map() {
			wanted[name] = value.Str
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dropped)) {
		has := actual.Get(gjson.Escape(name)).Str
		if _, kept := wanted[name]; kept || has == dropped[name] {
			p.expect("tag "+name, wanted[name], has)
		}
	}
}

// steady returns a field, and whether it has had that value ever since a controller
// took up the object or a namesake. What is fixed at creation is judged only then.
func (s *survey) steady(k key, path string) (gjson.Result, bool) {
	if s.current(k) == nil {
		return gjson.Result{}, false
	}
	now := s.field(k, path)
	for other, versions := range s.stored {
		if other.cluster = k.cluster; other == k && slices.ContainsFunc(versions, func(v *version) bool {
			return hasFinalizer(v.stored) && gjson.GetBytes(v.stored, path).Raw != now.Raw
		}) {
			return now, false
		}
	}
	return now, true
}

// ofCluster returns the key of the infrastructure or the control plane of the object's Cluster.
func (s *survey) ofCluster(kind string) (key, bool) {
	k := s.object
	spec := s.current(key{k.cluster, clusterKind, k.namespace, s.current(k).ClusterName()}).Spec
	k.kind, k.name = kind, choose(kind == controlPlaneKind, spec.ControlPlaneRef.Name, spec.InfrastructureRef.Name)
	return k, s.current(k) != nil
}

// holdsDefaults is false for an object that a ClusterClass made, which names few of its parts.
func (s *survey) holdsDefaults(k key) bool {
	_, made := s.current(k).Metadata.Labels[clusterv1.ClusterTopologyOwnedLabel]
	return !made
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
