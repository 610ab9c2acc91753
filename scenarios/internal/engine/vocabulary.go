package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/script"
)

// A vocabulary is the processes and kinds that a script may name.
type vocabulary struct {
	bare bool
	// programs holds those of later lines too, since a fault may come first.
	programs []string
	// crds are those that earlier lines have brought.
	crds []*apiextensionsv1.CustomResourceDefinition
	// anyProcess is set if the user has verbs of their own, which may start any.
	anyProcess bool
	// anyKind is set if the script may bring kinds that are like the bundled ones in name.
	anyKind bool
}

var (
	bundledProcesses = []string{"capi", "provider", "aso", "kubeadm", "mover"}

	programName = regexp.MustCompile(`^\w[\w.-]*$`)
	// ordinals end the names of later replicas, and of a later management cluster's processes.
	ordinals = regexp.MustCompile(`(\.[\d*?]+)?(-[\d*?]+)?$`)
)

// preview takes from a line, before any is checked, what earlier lines may refer to.
func (v *vocabulary) preview(line script.Line) {
	switch line.Verb {
	case "world":
		v.bare, v.anyKind = true, true
	case "program":
		v.programs, v.anyKind = append(v.programs, line.Args[:min(1, len(line.Args))]...), true
	case "install":
		v.anyKind = true
		for _, word := range line.Args {
			if key, value, _ := strings.Cut(word, "="); key == "as" {
				v.programs = append(v.programs, value)
			} else if value != "" {
				v.programs = append(v.programs, lastPart(key))
			}
		}
	}
}

func (v *vocabulary) builtInProcesses() []string {
	if v.bare {
		return []string{"autoscaler", "kubelet"}
	}
	return append([]string{"autoscaler", "kubelet"}, bundledProcesses...)
}

// builtInCallers also names those that make requests and never crash.
func (v *vocabulary) builtInCallers() []string {
	return append(v.builtInProcesses(), userName, "gc", "disruption", "outsider")
}

// checkProcess refuses a name or pattern that no process can match.
func (v *vocabulary) checkProcess(name string) error { return v.checkName(name, v.builtInProcesses()) }

// checkCaller refuses a name or pattern that no caller can match.
func (v *vocabulary) checkCaller(name string) error { return v.checkName(name, v.builtInCallers()) }

func (v *vocabulary) checkName(name string, builtIn []string) error {
	known := slices.Concat(v.programs, builtIn)
	if v.anyProcess || slices.Contains(known, name) {
		return nil
	}
	p, err := parsePattern(ordinals.ReplaceAllString(name, ""))
	if err == nil && !slices.ContainsFunc(known, p.matches) {
		err = fmt.Errorf("unknown process %.40q%s", name, input.Suggest(name, known))
	}
	return err
}
