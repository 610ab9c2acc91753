package aks

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/cluster-api/util/secret"
)

// writeKubeconfig stores the cluster's kubeconfig and certificate authority
// where Cluster API looks for them. Deleting the first has both fetched again.
func (c *controlPlane) writeKubeconfig(ctx context.Context) error {
	name := secret.Name(c.Cluster.Name, secret.Kubeconfig)
	if found, err := c.Get(ctx, name, &corev1.Secret{}); found || err != nil {
		return err
	}
	kubeconfig, err := c.fetchKubeconfig(ctx)
	if err != nil {
		return err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return fmt.Errorf("the kubeconfig from AKS: %w", err)
	}
	if err := c.WriteSecret(ctx, secret.Name(c.Cluster.Name, secret.ClusterCA),
		map[string][]byte{secret.TLSCrtDataName: append([]byte{}, config.CAData...)}); err != nil {
		return err
	}
	return c.WriteSecret(ctx, name, map[string][]byte{secret.KubeconfigDataName: kubeconfig})
}

func (c *controlPlane) fetchKubeconfig(ctx context.Context) ([]byte, error) {
	client, err := clientOf(ctx, c.Pass, c.plane)
	if err != nil {
		return nil, err
	}
	// AKS has no administrator's kubeconfig for a cluster without local accounts.
	action := "listClusterAdminCredential"
	if gjson.Get(string(c.plane.Spec.Source), "disableLocalAccounts").Bool() {
		action = "listClusterUserCredential"
	}
	return client.Kubeconfig(ctx, clusterID(c.plane), action)
}
