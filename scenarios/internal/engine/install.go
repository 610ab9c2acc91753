package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/release"
	"github.com/azsim/azsim/scenarios/internal/manifest"
)

// replaceable are the bundled processes whose place a program of the same name takes.
var replaceable = []string{"capi", "kubeadm", "provider", "aso"}

// roles gives the process that a Deployment is, by the label that clusterctl requires of it.
var roles = map[string]string{"cluster-api": "capi", "infrastructure-azure": "provider"}

// An installation starts processes in a management cluster, with a suffix on their names.
type installation func(cluster *harness.Cluster, suffix string) error

// parseProgram reads: program NAME SOURCE [VARIABLE=VALUE|/PATH=FILE|in=CLUSTER]... [-- ARG...]
func parseProgram(c *checker, a *arguments) (action, error) {
	program := harness.Program{Files: map[string][]byte{}}
	if dashes := slices.Index(a.words, "--"); dashes >= 0 {
		program.Args, a.words = a.words[dashes+1:], a.words[:dashes]
	}
	if len(a.words) < 2 {
		a.failf("the name or the source is missing")
		return nil, a.err
	}
	name, source, into := a.take(0), a.take(0), a.option("in", "")
	for _, word := range a.rest() {
		path, from, _ := strings.Cut(word, "=")
		switch {
		case assignment.MatchString(word):
			program.Env = append(program.Env, word)
		case strings.HasPrefix(path, "/") && from != "":
			f, err := c.file(from)
			if err != nil {
				return nil, err
			}
			program.Files[path], c.portable.Args[slices.Index(c.portable.Args, word)] = f.data, path+"="+f.name
		default:
			a.failf("%.40q is not VARIABLE=VALUE or /PATH=FILE; the program's arguments go after --", word)
		}
	}
	if err := cmp.Or(a.err, c.addProgram(name, into)); err != nil {
		return nil, err
	}
	var err error
	program.Path, err = c.binary(source)
	return func(r *Run) error {
		return r.install(into, slices.Contains(replaceable, name), func(cluster *harness.Cluster, suffix string) error {
			return r.World.StartProgram(name+suffix, cluster, program)
		})
	}, err
}

// parseInstall reads: install FILE [CONTAINER=SOURCE|VARIABLE=VALUE]... [as=NAME] [in=CLUSTER]
func parseInstall(c *checker, a *arguments) (action, error) {
	if len(a.words) == 0 {
		a.failf("the file is missing")
		return nil, a.err
	}
	file, as, into := a.take(0), a.option("as", ""), a.option("in", "")
	variables, sources := splitInstallWords(a)
	if as != "" && len(sources) != 1 {
		a.failf("as= names the process of one container, and %d are given", len(sources))
	}
	if a.err != nil {
		return nil, a.err
	}
	written, err := c.readManifest(file, variables)
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(written))
	for i, o := range written {
		objects[i] = o.Unstructured
	}
	if !c.Bare {
		labelAsClusterctl(objects)
	}
	containers, err := c.chooseContainers(objects, sources, as, into)
	if err := cmp.Or(err, c.learnKinds(written)); err != nil {
		return nil, err
	}
	return func(r *Run) error {
		r.learnKinds(written)
		return blame(written, r.install(into, true, func(cluster *harness.Cluster, suffix string) error {
			named := slices.Clone(containers)
			for i := range named {
				named[i].Process += suffix
			}
			return r.World.Install(cluster, objects, named...)
		}))
	}, nil
}

// A containerSource is CONTAINER=SOURCE.
type containerSource struct{ container, source string }

// splitInstallWords tells variables from containers, whose names have no capital and no underscore.
func splitInstallWords(a *arguments) (variables map[string]string, sources []containerSource) {
	variables = map[string]string{}
	for _, word := range a.rest() {
		switch key, value, _ := strings.Cut(word, "="); {
		case assignment.MatchString(word) && (key != strings.ToLower(key) || strings.Contains(key, "_")):
			variables[key] = value
		case key != "" && value != "":
			sources = append(sources, containerSource{key, value})
		default:
			a.failf("%.40q is not CONTAINER=SOURCE or VARIABLE=VALUE", word)
		}
	}
	return variables, sources
}

// chooseContainers builds the containers that have a source, and warns of the others.
func (c *checker) chooseContainers(
	objects []*unstructured.Unstructured, sources []containerSource, as, into string,
) ([]harness.Container, error) {
	all, err := release.Containers(objects)
	if err != nil {
		return nil, err
	}
	var chosen []harness.Container
	for _, given := range sources {
		found, err := release.Find(all, given.container)
		if err != nil {
			return nil, err
		}
		process := cmp.Or(as, lastPart(given.container))
		if role := roles[found.Workload.GetLabels()["cluster.x-k8s.io/provider"]]; as == "" &&
			!c.Bare && role != "" && !slices.Contains(c.Programs, role) {
			process = role
		}
		for _, replica := range found.Processes(process) {
			if err := c.addProgram(replica, into); err != nil {
				return nil, err
			}
		}
		file, err := c.binary(given.source)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, harness.Container{Name: found.String(), Path: file, Process: process})
		for _, gap := range found.Gaps() {
			c.warn(fmt.Sprintf("%s:%d: %s: %s", c.name, c.line.Number, found, gap))
		}
	}
	for _, other := range all {
		if !slices.ContainsFunc(chosen, func(c harness.Container) bool { return c.Name == other.String() }) {
			c.warn(fmt.Sprintf("%s:%d: the container %s is given no source, and does not run", c.name, c.line.Number, other))
		}
	}
	return chosen, nil
}

func lastPart(name string) string { return name[strings.LastIndex(name, "/")+1:] }

// addProgram notes that the line starts a process.
func (c *checker) addProgram(name, into string) error {
	replaces := !c.Bare && slices.Contains(replaceable, name)
	switch {
	case !programName.MatchString(name):
		return fmt.Errorf("%.40q cannot name a process: want letters, digits, dots and hyphens", name)
	case slices.Contains(c.Programs, name), !replaces && slices.Contains(c.known.builtInCallers(), name):
		return fmt.Errorf("there is a process %s already", name)
	case replaces && into != "":
		return fmt.Errorf("%s runs in every management cluster, so it takes no in=", name)
	case replaces && c.live: // the bundled one is running
		return ErrHeader
	}
	c.Programs = append(c.Programs, name)
	c.known.programs = append(c.known.programs, name)
	c.needsFake()
	return nil
}

// install carries out an installation in the named cluster, or else in the one in
// use. Everywhere also has it done in the other management cluster, now or once there is one.
func (r *Run) install(into string, everywhere bool, install installation) error {
	if into != "" || !everywhere {
		cluster, err := r.cluster(into)
		if err != nil {
			return err
		}
		return install(cluster, "")
	}
	r.installations = append(r.installations, install)
	err := install(r.World.Kube(), "")
	if second := r.World.Cluster(r.World.Kube().Name() + secondSuffix); second != nil && err == nil {
		return install(second, secondSuffix)
	}
	return err
}

// blame gives the line of the manifest for an object that the API server finds wrong.
func blame(written []manifest.Object, err error) error {
	if failed, ok := errors.AsType[*harness.InstallError](err); ok && (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) {
		return refused(written[slices.IndexFunc(written, func(o manifest.Object) bool {
			return o.Unstructured == failed.Object
		})], failed.Cause)
	}
	return err
}
