package general

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// stableOrder: a process does not rewrite a list only to reorder it, as one does that
// copies the order of Azure's lists or of a map. To sort a list once is no offence. So a
// list in a spec counts once a process has written it, and one in a status, which only
// processes write, once it has been reordered before. A resource that is made again under its
// old ID rightly moves in a status's list, so its deletion clears the lists that name it.
func stableOrder(r *run) harness.Invariant {
	type list struct {
		objectKey
		path string
	}
	counts := map[list]string{} // what each holds, in lower case

	return harness.Invariant{Name: "stable-order", Step: func(e trace.Event) (err error) {
		if e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.ResourceDeleted {
			maps.DeleteFunc(counts, func(l list, items string) bool {
				return strings.HasPrefix(l.path, "status") && mentions(items, e.Azure.ResourceID)
			})
		}
		if e.Kind != trace.KindKube || !r.judged[e.Actor] {
			return nil
		}
		for _, change := range e.Kube.Changes {
			key := objectKey{e.Cluster, e.Kube.GVK.GroupKind(), change.Namespace, change.Name}
			for _, part := range []string{"spec", "status"} {
				changedLists(part, gjson.GetBytes(change.Before, part), gjson.GetBytes(change.After, part), func(path, items string, reordered bool) {
					_, counted := counts[list{key, path}]
					if reordered && counted {
						err = fmt.Errorf("%s rewrote the %s of %s/%s with the same items in another order",
							e.Actor, path, strings.ToLower(key.kind.Kind), key.name)
					}
					if reordered || counted || part == "spec" {
						counts[list{key, path}] = strings.ToLower(items)
					}
				})
			}
		}
		return err
	}}
}

// mentions reports whether JSON in lower case has the name or the ID of a resource, or the ID of a part of it.
func mentions(document, id string) bool {
	id = strings.ToLower(id)
	return strings.Contains(document, `"`+path.Base(id)+`"`) || strings.Contains(document, id+`"`) || strings.Contains(document, id+"/")
}

// changedLists visits each outermost list that differs between two versions of a document.
func changedLists(path string, before, after gjson.Result, visit func(path, items string, reordered bool)) {
	switch {
	case before.Raw == after.Raw:
	case after.IsObject():
		earlier := before.Map()
		for name, field := range after.ForEach {
			changedLists(path+"."+name.Str, earlier[name.Str], field, visit)
		}
	case after.IsArray():
		visit(path, after.Raw, len(before.Raw) == len(after.Raw) && slices.Equal(sortedItems(before), sortedItems(after)))
	}
}

func sortedItems(list gjson.Result) (items []string) {
	for _, item := range list.ForEach {
		items = append(items, item.Raw)
	}
	slices.Sort(items)
	return items
}
