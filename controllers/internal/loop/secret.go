package loop

import (
	"bytes"
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Own makes a new object a child of the pass's object, in its namespace and Cluster.
func (p *Pass) Own(child client.Object) error {
	labels := map[string]string{clusterv1.ClusterNameLabel: p.Cluster.Name}
	maps.Copy(labels, child.GetLabels())
	child.SetLabels(labels)
	child.SetNamespace(p.Object.GetNamespace())
	return controllerutil.SetControllerReference(p.Object, child, p.Client.Scheme())
}

// WriteSecret makes a Secret of the pass's object hold data. A Secret of that
// name which someone else made is left as it is.
func (p *Pass) WriteSecret(ctx context.Context, name string, data map[string][]byte) error {
	secret := &corev1.Secret{}
	found, err := p.Get(ctx, name, secret)
	switch {
	case err != nil:
		return err
	case !found:
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}
		if err := p.Own(secret); err != nil {
			return err
		}
		return client.IgnoreAlreadyExists(p.Client.Create(ctx, secret))
	case !metav1.IsControlledBy(secret, p.Object) || maps.EqualFunc(secret.Data, data, bytes.Equal):
		return nil
	}
	secret.Data = data
	return p.Client.Update(ctx, secret)
}
