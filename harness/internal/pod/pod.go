// Package pod works out what a kubelet would give a container: its arguments, its
// variables and its files.
package pod

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Container is one container of a Pod, which need not exist as an object.
type Container struct {
	// Pod has the name, namespace, UID and labels that the downward API reports.
	Pod *corev1.Pod
	// Spec is one of the Pod's containers.
	Spec *corev1.Container
	// Cluster is where its Secrets and ConfigMaps are read.
	Cluster client.Reader
	// Token is that of its service account.
	Token string
}

// Missing is the error for a Secret or a ConfigMap, or a key of one, without which
// a container cannot start.
type Missing struct{ What string }

func (m *Missing) Error() string { return "it needs " + m.What + ", which does not exist" }

// The Node that every Pod believes it is on.
const (
	nodeName = "node"
	nodeIP   = "10.0.0.4"
	podIP    = "10.244.0.2"
)

// Env returns the container's own variables, in the order of its specification.
func (c Container) Env(ctx context.Context) (Env, error) {
	var env Env
	for _, from := range c.Spec.EnvFrom {
		var data map[string][]byte
		var err error
		if ref := from.SecretRef; ref != nil {
			data, err = c.secret(ctx, ref.Name, ref.Optional)
		} else if ref := from.ConfigMapRef; ref != nil {
			data, err = c.configMap(ctx, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(data)) {
			env.Set(from.Prefix+key, string(data[key]))
		}
	}
	for _, variable := range c.Spec.Env {
		if variable.ValueFrom == nil {
			env.Set(variable.Name, env.Expand(variable.Value))
		} else if value, found, err := c.valueFrom(ctx, variable.ValueFrom); err != nil {
			return nil, fmt.Errorf("variable %s: %w", variable.Name, err)
		} else if found {
			env.Set(variable.Name, value)
		}
	}
	return env, nil
}

func (c Container) valueFrom(ctx context.Context, from *corev1.EnvVarSource) (value string, found bool, err error) {
	pick := func(data map[string][]byte, err error, owner, key string, optional *bool) (string, bool, error) {
		value, found := data[key]
		if err == nil && !found && !ptr.Deref(optional, false) {
			err = &Missing{"the key " + key + " of " + owner}
		}
		return string(value), found, err
	}
	switch {
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		data, err := c.secret(ctx, ref.Name, ref.Optional)
		return pick(data, err, "Secret "+ref.Name, ref.Key, ref.Optional)
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		data, err := c.configMap(ctx, ref.Name, ref.Optional)
		return pick(data, err, "ConfigMap "+ref.Name, ref.Key, ref.Optional)
	default:
		value, err = c.downward(from.FieldRef, from.ResourceFieldRef)
		return value, true, err
	}
}

func (c Container) secret(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	var secret corev1.Secret
	err := c.get(ctx, "Secret", name, optional, &secret)
	return secret.Data, err
}

func (c Container) configMap(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	var configMap corev1.ConfigMap
	err := c.get(ctx, "ConfigMap", name, optional, &configMap)
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, text := range configMap.Data {
		data[key] = []byte(text)
	}
	return data, err
}

func (c Container) get(ctx context.Context, kind, name string, optional *bool, into client.Object) error {
	key := client.ObjectKey{Namespace: c.Pod.Namespace, Name: name}
	err := c.Cluster.Get(ctx, key, into)
	if apierrors.IsNotFound(err) && !ptr.Deref(optional, false) {
		return &Missing{kind + " " + key.String()}
	}
	return client.IgnoreNotFound(err)
}

// ServiceAccount returns the name of the Pod's service account.
func ServiceAccount(p *corev1.Pod) string {
	return cmp.Or(p.Spec.ServiceAccountName, p.Spec.DeprecatedServiceAccount, "default")
}

// An Env is an environment, as NAME=VALUE.
type Env []string

// Lookup returns the value of a variable.
func (e Env) Lookup(name string) (value string, set bool) {
	for _, variable := range e {
		if value, set = strings.CutPrefix(variable, name+"="); set {
			return value, true
		}
	}
	return "", false
}

// Set sets a variable.
func (e *Env) Set(name, value string) {
	*e = append(slices.DeleteFunc(*e, func(variable string) bool { return strings.HasPrefix(variable, name+"=") }), name+"="+value)
}

// Default sets a variable that is not set.
func (e *Env) Default(name, value string) {
	if _, set := e.Lookup(name); !set {
		e.Set(name, value)
	}
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// Expand replaces $(NAME) as a kubelet does: an unknown name stays, and $$ is a dollar sign.
func (e Env) Expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, set := e.Lookup(match[2 : len(match)-1]); set {
			return value
		}
		return match
	})
}

// Quote returns the text that Expand turns into text.
func Quote(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// Args returns the container's command line. The program is its image's entry
// point, which takes the container's name if the manifest gives no command.
func (c Container) Args(env Env) []string {
	command := c.Spec.Command
	if len(command) == 0 {
		command = []string{"/" + c.Spec.Name}
	}
	args := slices.Concat(command, c.Spec.Args)
	for i, arg := range args {
		args[i] = env.Expand(arg)
	}
	return args
}
