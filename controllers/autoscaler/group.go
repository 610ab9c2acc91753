package autoscaler

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"
)

// A Group names a scale set and the sizes that it is kept between.
type Group struct {
	// Name is that of the scale set.
	Name string
	// Min and Max are the fewest and the most instances.
	Min, Max int
}

// ParseGroup reads MIN:MAX:NAME, the form of upstream's --nodes flag.
func ParseGroup(text string) (Group, error) {
	parts := strings.SplitN(text, ":", 3)
	if len(parts) != 3 {
		return Group{}, fmt.Errorf("group %q: want MIN:MAX:NAME", text)
	}
	return newGroup(parts[2], parts[0], parts[1])
}

func newGroup(name, minimum, maximum string) (Group, error) {
	group := Group{Name: name}
	var err error
	if group.Min, err = strconv.Atoi(minimum); err != nil {
		return Group{}, fmt.Errorf("group %s: minimum %q is not a whole number", name, minimum)
	}
	if group.Max, err = strconv.Atoi(maximum); err != nil {
		return Group{}, fmt.Errorf("group %s: maximum %q is not a whole number", name, maximum)
	}
	return group, group.validate()
}

func (g Group) validate() error {
	switch {
	case g.Name == "":
		return fmt.Errorf("group %d:%d has no name", g.Min, g.Max)
	case g.Min < 0 || g.Max < g.Min:
		return fmt.Errorf("group %s: want 0 <= minimum <= maximum, not %d and %d", g.Name, g.Min, g.Max)
	}
	return nil
}

// discoverGroup reports whether a scale set has the wanted tags and usable limits.
func discoverGroup(model *armcompute.VirtualMachineScaleSet, wanted map[string]string) (Group, bool) {
	if len(wanted) == 0 {
		return Group{}, false
	}
	for key, value := range wanted {
		if tag := model.Tags[key]; tag == nil || value != "" && *tag != value {
			return Group{}, false
		}
	}
	group, err := newGroup(ptr.Deref(model.Name, ""), ptr.Deref(model.Tags["min"], ""), ptr.Deref(model.Tags["max"], ""))
	return group, err == nil
}
