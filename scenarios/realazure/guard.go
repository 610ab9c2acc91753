package realazure

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
)

// guard decides what a run may write. The rehearsal goes through one too, so
// that most refusals come before anything has been created.
type guard struct {
	*names
	subscription string
	maxInstances int

	instances  map[string]int  // machines asked for, by the lower-case ID of what holds them
	peak       int             // the highest sum of instances
	created    []string        // the real names of groups that may exist
	identities map[string]bool // user-assigned identities referred to, by real ID
}

func newGuard(n *names, config Config) *guard {
	return &guard{
		names: n, subscription: config.Subscription, maxInstances: config.MaxInstances,
		instances: map[string]int{}, identities: map[string]bool{},
	}
}

// outbound is a request as Azure will get it.
type outbound struct {
	method, path, query, body string
	target                    fakearm.Target
	// reserved holds the counts of instances from before the request.
	reserved map[string]int
}

func (o *outbound) isWrite() bool { return o.method != http.MethodGet && o.method != http.MethodHead }

// admit renames a request, or refuses it.
func (g *guard) admit(method, path, body string) (*outbound, error) {
	out := &outbound{method: method, path: g.realPath(path), body: body}
	out.target = fakearm.Describe(method, &url.URL{Path: out.path})
	if !out.isWrite() {
		return out, nil
	}
	if err := g.admitWrite(out); err != nil {
		return nil, fmt.Errorf("%s %s is refused: %w", method, path, err)
	}
	if out.target.Type == "resourceGroups" && method == http.MethodPut &&
		!slices.ContainsFunc(g.created, func(group string) bool { return strings.EqualFold(group, out.target.Group) }) {
		g.created = append(g.created, out.target.Group)
	}
	return out, nil
}

func (g *guard) admitWrite(out *outbound) (err error) {
	switch target := out.target; {
	case slices.Contains(strings.Split(out.path, "/"), "..") || strings.ContainsAny(out.path, `%\`):
		return errors.New("its path could be read in two ways")
	case !strings.EqualFold(target.Subscription, g.subscription) || !g.isOwn(target.Group):
		return errors.New("it is outside the resource groups that this run creates")
	case strings.HasPrefix(strings.ToLower(target.Type), "deployment") || strings.EqualFold(target.Action, "moveResources"):
		return errors.New("it could reach beyond the resource groups that this run creates")
	}
	if out.body, err = g.realBody(out.method, out.target, out.body); err != nil {
		return err
	}
	if err := g.checkReferences(out.body); err != nil {
		return err
	}
	return g.reserve(out)
}

var (
	reference = regexp.MustCompile(`(?i)/subscriptions/[^/"\s]+/resourceGroups/[^/"\s]+/providers/[^"\\\s]+`)
	// usableTypes can be used without being changed. Referring to anything else
	// can be a write: a VM that attaches a disk may delete it.
	usableTypes = []string{"userassignedidentities", "galleries", "images", "diskencryptionsets"}
)

func (g *guard) checkReferences(body string) error {
	for _, id := range reference.FindAllString(body, -1) {
		target := fakearm.Describe(http.MethodGet, &url.URL{Path: id})
		kind, _, _ := strings.Cut(strings.ToLower(target.Type), "/")
		if kind == "userassignedidentities" {
			g.identities[id] = true
		}
		if !g.isOwn(target.Group) && !slices.Contains(usableTypes, kind) {
			return fmt.Errorf("it would use %s, which is outside the resource groups that this run creates", id)
		}
	}
	return nil
}

// reserve counts the machines that a write asks for against the limit.
func (g *guard) reserve(out *outbound) error {
	if out.method != http.MethodPut && out.method != http.MethodPatch {
		return nil
	}
	wanted := machinesIn(out.target, out.body)
	if len(wanted) == 0 {
		return nil
	}
	after := maps.Clone(g.instances)
	maps.Copy(after, wanted)
	total := 0
	for _, count := range after {
		total += count
	}
	if total > g.maxInstances {
		return fmt.Errorf("it would make %d virtual machines, and the limit (--max-instances) is %d", total, g.maxInstances)
	}
	out.reserved = map[string]int{}
	for id := range wanted {
		out.reserved[id] = g.instances[id]
	}
	g.instances, g.peak = after, max(g.peak, total)
	return nil
}

// machinesIn says how many machines a resource's document stands for. A pool
// that AKS scales counts at its maximum.
func machinesIn(target fakearm.Target, body string) map[string]int {
	id, counts := strings.ToLower(target.ID), map[string]int{}
	count := func(id string, sizes ...gjson.Result) {
		for _, size := range sizes {
			if size.Exists() {
				counts[id] = max(counts[id], int(min(size.Int(), 1<<20)))
			}
		}
	}
	switch target.Type {
	case "virtualMachines":
		counts[id] = 1
	case "virtualMachineScaleSets":
		count(id, gjson.Get(body, "sku.capacity"))
	case "managedClusters/agentPools":
		count(id, gjson.Get(body, "properties.count"), gjson.Get(body, "properties.maxCount"))
	case "managedClusters":
		for _, pool := range gjson.Get(body, "properties.agentPoolProfiles").Array() {
			count(poolID(id, pool), pool.Get("count"), pool.Get("maxCount"))
		}
	}
	return counts
}

// poolID is the ID of a pool in a cluster's document, in lower case.
func poolID(cluster string, profile gjson.Result) string {
	return strings.ToLower(cluster + "/agentPools/" + profile.Get("name").Str)
}

// settle updates the count of machines from Azure's answer. When in doubt, as
// after a lost reply, what was asked for stays counted.
func (g *guard) settle(out *outbound, status int, reply string) {
	id := strings.ToLower(out.target.ID)
	switch {
	case status >= 400 && status < 500:
		maps.Copy(g.instances, out.reserved)
	case status == 0 || status >= 300 || out.target.Action != "":
	case out.method == http.MethodDelete:
		maps.DeleteFunc(g.instances, func(holder string, _ int) bool { return strings.HasPrefix(holder+"/", id+"/") })
	case out.method == http.MethodGet && gjson.Get(reply, "properties.provisioningState").Str == "Succeeded":
		// Deleting instances lowers a capacity with no write that says so.
		for holder, count := range machinesIn(out.target, reply) {
			if _, counted := g.instances[holder]; counted {
				g.instances[holder] = count
			}
		}
	}
}
