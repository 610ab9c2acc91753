package pod

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Files are the contents of files by their absolute paths. A path that ends in a slash is a folder.
type Files map[string][]byte

// Mounts returns what the container's volumes hold now. A volume that does not
// come from the API, such as an emptyDir or a hostPath, is an empty folder.
//
// A kubelet never updates a mount that has a subPath. Fixed chooses those, or else the others.
func (c Container) Mounts(ctx context.Context, fixed bool) (Files, error) {
	files := Files{}
	for _, mount := range c.Spec.VolumeMounts {
		if fixed != (mount.SubPath != "") {
			continue
		}
		i := slices.IndexFunc(c.Pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		if i < 0 {
			return nil, fmt.Errorf("it mounts a volume %q that its Pod lacks", mount.Name)
		}
		held, err := c.volume(ctx, c.Pod.Spec.Volumes[i].VolumeSource)
		if err != nil {
			return nil, fmt.Errorf("volume %s: %w", mount.Name, err)
		}
		at := path.Join("/", mount.MountPath)
		if data, isFile := held[mount.SubPath]; isFile {
			files[at] = data
			continue
		}
		files[at+"/"] = nil
		for name, data := range held {
			if below, within := strings.CutPrefix(path.Join("/", name),
				strings.TrimSuffix(path.Join("/", mount.SubPath), "/")+"/"); within {
				files[path.Join(at, below)] = data
			}
		}
	}
	return files, nil
}

// volume returns the files of a volume, by their paths within it.
func (c Container) volume(ctx context.Context, v corev1.VolumeSource) (map[string][]byte, error) {
	var sources []corev1.VolumeProjection
	switch {
	case v.Secret != nil:
		secret := &corev1.SecretProjection{Items: v.Secret.Items, Optional: v.Secret.Optional}
		secret.Name = v.Secret.SecretName
		sources = []corev1.VolumeProjection{{Secret: secret}}
	case v.ConfigMap != nil:
		sources = []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.ConfigMap.LocalObjectReference, Items: v.ConfigMap.Items, Optional: v.ConfigMap.Optional,
		}}}
	case v.DownwardAPI != nil:
		sources = []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}}}
	case v.Projected != nil:
		sources = v.Projected.Sources
	}
	files := map[string][]byte{}
	for _, source := range sources {
		projected, err := c.project(ctx, source)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, projected)
	}
	return files, nil
}

// rootCA is the ConfigMap that a cluster puts in every namespace.
const rootCA = "kube-root-ca.crt"

func (c Container) project(ctx context.Context, source corev1.VolumeProjection) (map[string][]byte, error) {
	switch secret, configMap := source.Secret, source.ConfigMap; {
	case secret != nil:
		data, err := c.secret(ctx, secret.Name, secret.Optional)
		if err != nil {
			return nil, err
		}
		return pickItems("Secret "+secret.Name, data, secret.Items, secret.Optional)
	case configMap != nil && configMap.Name == rootCA:
		return pickItems("ConfigMap "+rootCA, map[string][]byte{"ca.crt": Serving()["ca.crt"]}, configMap.Items, nil)
	case configMap != nil:
		data, err := c.configMap(ctx, configMap.Name, configMap.Optional)
		if err != nil {
			return nil, err
		}
		return pickItems("ConfigMap "+configMap.Name, data, configMap.Items, configMap.Optional)
	case source.ServiceAccountToken != nil:
		return map[string][]byte{source.ServiceAccountToken.Path: []byte(c.Token)}, nil
	case source.DownwardAPI != nil:
		files := map[string][]byte{}
		for _, item := range source.DownwardAPI.Items {
			value, err := c.downward(item.FieldRef, item.ResourceFieldRef)
			if err != nil {
				return nil, err
			}
			files[item.Path] = []byte(value)
		}
		return files, nil
	default:
		return nil, nil
	}
}

// pickItems keeps the keys that items name, under their paths. No items means every key.
func pickItems(owner string, data map[string][]byte, items []corev1.KeyToPath, optional *bool) (map[string][]byte, error) {
	if len(items) == 0 {
		return data, nil
	}
	picked := map[string][]byte{}
	for _, item := range items {
		if value, found := data[item.Key]; found {
			picked[item.Path] = value
		} else if !ptr.Deref(optional, false) {
			return nil, &Missing{"the key " + item.Key + " of " + owner}
		}
	}
	return picked, nil
}
