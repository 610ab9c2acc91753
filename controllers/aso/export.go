package aso

import (
	"context"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// credentialActions holds the Secrets that a ManagedCluster can export, and the action that gives each.
var credentialActions = map[string]string{
	"secrets.adminCredentials": "listClusterAdminCredential",
	"secrets.userCredentials":  "listClusterUserCredential",
}

// export writes the Secrets and ConfigMaps that spec.operatorSpec asks for.
func (p *pass) export(ctx context.Context) error {
	asked := gjson.Get(p.Object.GetResource().Spec.Flattened, "operatorSpec")
	var errs []error
	asked.ForEach(func(kind, exports gjson.Result) bool {
		exports.ForEach(func(name, target gjson.Result) bool {
			errs = append(errs, p.exportOne(ctx, kind.Str+"."+name.String(), target.Get("name").Str, target.Get("key").Str))
			return true
		})
		return true
	})
	return requeue.Worst(errs...)
}

func (p *pass) exportOne(ctx context.Context, what, name, key string) error {
	meta := metav1.ObjectMeta{Namespace: p.Object.GetNamespace(), Name: name}
	switch {
	case p.kind == asokind.ManagedCluster && credentialActions[what] != "":
		secret := &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{}}
		return p.write(ctx, secret, func() (err error) {
			if len(secret.Data[key]) == 0 { // deleting the Secret has it fetched again
				secret.Data[key], err = p.azure.Kubeconfig(ctx, p.id, credentialActions[what])
			}
			return err
		})
	case p.kind == asokind.ManagedCluster && what == "configMaps.oidcIssuerProfile":
		return p.exportConfig(ctx, meta, key, gjson.Get(p.status.Flattened, "oidcIssuerProfile.issuerURL").Str)
	case p.status.Identity != nil && what == "configMaps.principalId":
		return p.exportConfig(ctx, meta, key, gjson.GetBytes(p.status.Identity.Raw, "principalId").Str)
	default:
		return requeue.Never("the stand-in for ASO cannot export spec.operatorSpec.%s", what)
	}
}

func (p *pass) exportConfig(ctx context.Context, meta metav1.ObjectMeta, key, value string) error {
	config := &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{}}
	return p.write(ctx, config, func() error {
		config.Data[key] = value
		return nil
	})
}

// write creates or updates an object that goes when the pass's own does. As in ASO,
// that is not its controller, so a provider may be.
func (p *pass) write(ctx context.Context, object client.Object, fill func() error) error {
	_, err := controllerutil.CreateOrUpdate(ctx, uncached{p.store.Client, p.store.Live}, object, func() error {
		if err := fill(); err != nil {
			return err
		}
		return controllerutil.SetOwnerReference(p.Object, object, p.store.Client.Scheme())
	})
	return err
}

// uncached is a client that gets objects from the API server.
type uncached struct {
	client.Client
	live client.Reader
}

func (c uncached) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return c.live.Get(ctx, key, into, options...)
}
