package invariant

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
)

// sharedLists are the members of a resource to which others, such as the cloud provider, add items.
var sharedLists = [][2]string{
	{"security rule", "properties.securityRules"}, {"route", "properties.routes"}, {"subnet", "properties.subnets"},
	{"frontend", "properties.frontendIPConfigurations"}, {"rule", "properties.loadBalancingRules"}, {"probe", "properties.probes"},
	{"extension", "properties.virtualMachineProfile.extensionProfile.extensions"},
}

type item struct{ sort, name string }

func itemsOf(document gjson.Result) (items []item) {
	for name := range document.Get("tags").ForEach {
		items = append(items, item{"tag", name.Str})
	}
	for _, list := range sharedLists {
		for _, name := range document.Get(list[1] + ".#.name").Array() {
			items = append(items, item{list[0], name.Str})
		}
	}
	return items
}

// othersChangesKept: a write of one of the cluster's resources keeps the tags and
// items that someone else has added, if its reconcile has read them.
func othersChangesKept(r *records) harness.Invariant {
	own := map[item]bool{} // a process has sent it without having read it
	return r.invariant("others-changes-kept", func(e trace.Event) error {
		if e.Kind != trace.KindARM || e.Verb != http.MethodPut && e.Verb != http.MethodPatch || r.subject(e) == nil {
			return nil
		}
		var read gjson.Result
		if documents := r.passes[e.Reconcile].read(e.Object); len(documents) > 0 {
			read = documents[len(documents)-1]
		}
		had, sent := itemsOf(read), itemsOf(gjson.ParseBytes(e.ARM.Body))
		for _, i := range sent {
			own[i] = own[i] || !slices.Contains(had, i)
		}
		reply := gjson.ParseBytes(e.ARM.ReplyBody)
		if !inventory.Accepted(e.ARM) || !reply.Get("id").Exists() || !claims([]byte(read.Raw)) {
			return nil
		}
		// A resource whose creation failed is made afresh, unless it can hold more than tags.
		state := read.Get("properties.provisioningState").Str
		afresh := (state == "Failed" || state == "Canceled") && e.Target().Type != inventory.ScaleSet
		kept := append(sent, itemsOf(reply)...)
		for _, i := range had {
			if !own[i] && !slices.Contains(kept, i) && (i.sort != "tag" || !afresh) && !r.everAskedFor(i.name) {
				return fmt.Errorf("%s removed someone else's %s %s, with its %s of %s", e.Actor, i.sort, i.name, e.Verb, e.Target())
			}
		}
		return nil
	})
}

// everAskedFor reports whether one of the provider's objects has had a name in it.
func (r *records) everAskedFor(name string) bool {
	for k, versions := range r.stored {
		if strings.HasPrefix(k.kind, "Azure") && slices.ContainsFunc(versions, func(v *version) bool {
			return bytes.Contains(v.stored, []byte(`"`+name+`"`))
		}) {
			return true
		}
	}
	return false
}
