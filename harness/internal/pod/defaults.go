package pod

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/fakearm"
)

const (
	accountFolder  = "/var/run/secrets/kubernetes.io/serviceaccount/"
	kubeconfigPath = "/var/run/secrets/azsim/kubeconfig"
	// federatedTokenPath is where Azure's workload identity webhook mounts the token.
	federatedTokenPath = "/var/run/secrets/azure/tokens/azure-identity-token"

	// The login of a program that names none of its own.
	clientID     = "00000000-0000-0000-0000-0000000000c1"
	clientSecret = "simulated-client-secret"
)

// servingFolders are where controller-runtime looks for certificates. Without
// one, its metrics server spends longer on making a key than a run takes.
var servingFolders = []string{"/tmp/k8s-webhook-server/serving-certs/", "/tmp/k8s-metrics-server/serving-certs/"}

// AddDefaults adds the variables that the container has not set itself. They
// lead to the cluster at a host, and log in to Azure.
func (c Container) AddDefaults(ctx context.Context, env *Env, host string) {
	env.Default("HOSTNAME", c.Pod.Name)
	env.Default("HOME", "/")
	env.Default("KUBERNETES_SERVICE_HOST", host)
	env.Default("KUBERNETES_SERVICE_PORT", "443")
	env.Default("KUBECONFIG", kubeconfigPath)

	if c.Pod.Labels["azure.workload.identity/use"] == "true" {
		var account corev1.ServiceAccount
		key := client.ObjectKey{Namespace: c.Pod.Namespace, Name: ServiceAccount(c.Pod)}
		_ = c.Cluster.Get(ctx, key, &account) // without one, the defaults below stand
		env.Default("AZURE_CLIENT_ID", cmp.Or(account.Annotations["azure.workload.identity/client-id"], clientID))
		env.Default("AZURE_TENANT_ID", cmp.Or(account.Annotations["azure.workload.identity/tenant-id"], fakearm.Tenant))
		env.Default("AZURE_FEDERATED_TOKEN_FILE", federatedTokenPath)
		env.Default("AZURE_AUTHORITY_HOST", "https://login.microsoftonline.com/")
	}
	env.Default("AZURE_SUBSCRIPTION_ID", fakearm.Subscription)
	env.Default("AZURE_TENANT_ID", fakearm.Tenant)
	env.Default("AZURE_CLIENT_ID", clientID)
	// The SDKs try a secret first, so one would hide the login that was asked for.
	if !slices.ContainsFunc([]string{"AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE"}, env.has) {
		env.Default("AZURE_CLIENT_SECRET", clientSecret)
	}
}

func (e Env) has(name string) bool {
	_, set := e.Lookup(name)
	return set
}

// DefaultFiles returns the files that every program has, unless it mounts others there.
func (c Container) DefaultFiles(host string) Files {
	files := Files{
		accountFolder + "token":     []byte(c.Token),
		accountFolder + "namespace": []byte(c.Pod.Namespace),
		accountFolder + "ca.crt":    Serving()["ca.crt"],
		federatedTokenPath:          []byte(c.Token),
		kubeconfigPath: fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: azsim
clusters: [{name: azsim, cluster: {server: %q}}]
contexts: [{name: azsim, context: {cluster: azsim, user: azsim, namespace: %q}}]
users: [{name: azsim, user: {token: %q}}]
`, "https://"+host, c.Pod.Namespace, c.Token),
	}
	for _, folder := range servingFolders {
		files[folder+"tls.crt"], files[folder+"tls.key"] = Serving()["tls.crt"], Serving()["tls.key"]
	}
	return files
}
