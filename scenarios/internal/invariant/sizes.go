package invariant

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness/trace"
)

// sizeLists holds what Azure has said of its sizes of machine: by location, the pages under their URLs.
type sizeLists map[string]map[string][]byte

func (l sizeLists) observe(e trace.Event) {
	if e.Kind != trace.KindARM || e.Outcome != "200" || !strings.HasSuffix(e.Object, "/Microsoft.Compute/skus") {
		return
	}
	location := strings.ToLower(gjson.GetBytes(e.ARM.ReplyBody, "value.0.locations.0").Str)
	if l[location] == nil {
		l[location] = map[string][]byte{}
	}
	l[location][e.ARM.URL] = e.ARM.ReplyBody
}

// find returns the first size that a query matches, among those without restrictions.
func (l sizeLists) find(location gjson.Result, query string) gjson.Result {
	pages := l[strings.ToLower(location.Str)]
	for _, address := range slices.Sorted(maps.Keys(pages)) {
		size := gjson.GetBytes(pages[address], `value.#(resourceType=="virtualMachines")#|#(restrictions.#==0)#|#(`+query+")")
		if size.Exists() {
			return size
		}
	}
	return gjson.Result{}
}

func (l sizeLists) named(location gjson.Result, name string) gjson.Result {
	return l.find(location, fmt.Sprintf("name==%q", name))
}

func capability(size gjson.Result, name string) gjson.Result {
	return size.Get(fmt.Sprintf("capabilities.#(name==%q).value", name))
}
