package engine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/script"
)

// A Manifest is one file of those that make up a cluster.
type Manifest struct {
	Path string
	Data []byte
}

// elsewhereFile is the manifest of the Secrets that were made elsewhere.
const elsewhereFile = "made-elsewhere.yaml"

// CompileManifest makes the script that applies manifests, brings their clusters up and deletes them.
func CompileManifest(manifests []Manifest, sources Sources) (*Program, error) {
	own := part{name: manifests[len(manifests)-1].Path, sources: sources, finish: (*checker).addLifecycle}
	for i, m := range manifests {
		data, err := input.Decode(m.Path, m.Data)
		if err != nil {
			return nil, err
		}
		name := filepath.Base(m.Path)
		if slices.ContainsFunc(own.attached, func(f file) bool { return f.name == name }) {
			name = fmt.Sprintf("%d-%s", i+1, name)
		}
		own.attached = append(own.attached, file{name: name, origin: m.Path, firstLine: 1, data: data})
		own.lines = append(own.lines, command("apply", name))
	}
	return compile(Program{Manifest: true, Summary: filepath.Base(own.name) + " comes up, is deleted, and leaves nothing in Azure."}, own)
}

// addLifecycle adds the lines that follow those which apply the manifests.
func (c *checker) addLifecycle() error {
	if !slices.ContainsFunc(c.Objects, func(o *unstructured.Unstructured) bool { return o.GroupVersionKind().GroupKind() == clusterKind }) {
		return input.Errorf(c.name, 1, "%w; name it together with a manifest that does, or write a scenario", input.ErrNoCluster)
	}
	return c.addAll(slices.Concat(
		c.makeMissingSecrets(),
		[]script.Line{command("await", "ready"), command("delete", "cluster")},
		c.deleteASOObjects(),
		[]script.Line{command("await", "gone")},
	))
}

const madeUpSecret = `---
apiVersion: v1
kind: Secret
metadata: {namespace: %q, name: %q}
stringData: {%s: made-up-secret}
`

// credentialFrom finds ASO's credentials, also within the text of a ClusterClass's patch.
var credentialFrom = regexp.MustCompile(regexp.QuoteMeta(asoapi.CredentialFromAnnotation) + `[\\": ]+([a-z0-9][a-z0-9.-]*)`)

// makeMissingSecrets returns the line, if one is needed, that makes up the Secrets which
// the manifests log in with and do not hold. People make those with kubectl.
func (c *checker) makeMissingSecrets() []script.Line {
	seen := map[client.ObjectKey]bool{}
	for _, o := range c.Objects {
		if o.GroupVersionKind().GroupKind() == secretKind {
			seen[client.ObjectKeyFromObject(o)] = true
		}
	}
	var text []byte
	need := func(o *unstructured.Unstructured, namespace, name, key string) {
		secret := client.ObjectKey{Namespace: cmp.Or(namespace, o.GetNamespace()), Name: name}
		if name == "" || seen[secret] {
			return
		}
		seen[secret] = true
		c.warn(fmt.Sprintf("%s: %s %s logs in with Secret %s, which no manifest holds; a made-up one is used",
			c.name, o.GetKind(), o.GetName(), secret))
		text = fmt.Appendf(text, madeUpSecret, secret.Namespace, secret.Name, key)
	}
	for _, o := range c.Objects {
		if o.GetKind() == "AzureClusterIdentity" {
			reference, _, _ := unstructured.NestedStringMap(o.Object, "spec", "clientSecret")
			need(o, reference["namespace"], reference["name"], "clientSecret")
		}
		document, _ := o.MarshalJSON() // it was read from JSON
		for _, match := range credentialFrom.FindAllSubmatch(document, -1) {
			need(o, "", string(match[1]), "AZURE_CLIENT_SECRET")
		}
	}
	if text == nil {
		return nil
	}
	c.attached = append(c.attached, file{name: elsewhereFile, origin: elsewhereFile, firstLine: 1, data: text})
	return []script.Line{command("apply", elsewhereFile)}
}

// deleteASOObjects returns the lines that delete the manifests' own ASO objects, once no cluster stands on them.
func (c *checker) deleteASOObjects() []script.Line {
	var lines []script.Line
	for _, o := range slices.Backward(c.Objects) {
		if strings.HasSuffix(o.GroupVersionKind().Group, ".azure.com") {
			// It may have gone with its owner.
			lines = append(lines, command("try", "delete", strings.ToLower(o.GetKind())+"/"+o.GetName(), "namespace="+o.GetNamespace()))
		}
	}
	if lines == nil {
		return nil
	}
	return append([]script.Line{command("await", "cluster", "count=0")}, lines...)
}
