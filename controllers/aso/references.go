package aso

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// errNoObject is the cause of a wait for an object that does not exist.
var errNoObject = errors.New("it does not exist")

// ownerNameLabel is how upstream's provider finds the subnets of a network.
const ownerNameLabel = "serviceoperator.azure.com/owner-name"

// labelValue cuts an object's name down to what a label can hold.
func labelValue(name string) string {
	return strings.TrimRight(name[:min(len(name), validation.LabelValueMaxLength)], "-.")
}

// locate works out the ID of the resource.
func (p *pass) locate(ctx context.Context) error {
	owner := p.Object.GetResource().Spec.Owner
	ownerID := owner.ARMID
	switch {
	case ownerID != "":
	case p.kind.Parent == nil && p.subscription != "":
		ownerID = azure.SubscriptionID(p.subscription)
	case p.kind.Parent == nil:
		return fmt.Errorf("the credential has no %s", asokind.SubscriptionKey)
	case owner.Name == "":
		return requeue.Never("spec.owner has neither a name nor an armId")
	default:
		parent, err := p.referenced(ctx, p.kind.Parent, owner.Name)
		if err != nil {
			return err
		}
		// As in ASO, deleting the parent's object deletes this one.
		if parent.GetDeletionTimestamp() == nil {
			if err := controllerutil.SetOwnerReference(parent, p.Object, p.store.Client.Scheme()); err != nil {
				return err
			}
		}
		p.Object.SetLabels(labels.Merge(p.Object.GetLabels(), labels.Set{ownerNameLabel: labelValue(owner.Name)}))
		ownerID = parent.GetResource().Status.ID
	}
	p.id = p.kind.ID(ownerID, asokind.AzureName(p.Object))
	return nil
}

// referenced returns another object of the namespace, once its resource exists.
func (p *pass) referenced(ctx context.Context, kind *asokind.Kind, name string) (asoapi.Object, error) {
	object := kind.New()
	waiting := requeue.After(p.options.Poll, "waiting for %s %s", kind.Name, name)
	switch err := p.store.Client.Get(ctx, p.key(name), object); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("%w: %w", waiting, errNoObject)
	case err != nil:
		return nil, err
	case object.GetResource().Status.ID == "":
		return nil, waiting
	default:
		return object, nil
	}
}

// resolve returns the ARM ID that a reference stands for.
func (p *pass) resolve(ctx context.Context, reference gjson.Result) (string, error) {
	if id := reference.Get("armId").Str; id != "" {
		return id, nil
	}
	kind := asokind.Named(reference.Get("kind").Str)
	if kind == nil {
		return "", requeue.Never("the stand-in for ASO has no kind %q; refer to the resource by its armId", reference.Get("kind").Str)
	}
	object, err := p.referenced(ctx, kind, reference.Get("name").Str)
	if err != nil {
		return "", err
	}
	return object.GetResource().Status.ID, nil
}

// secretValue returns the value that a name and a key refer to.
func (p *pass) secretValue(ctx context.Context, reference gjson.Result) (string, error) {
	var secret corev1.Secret
	err := p.store.Client.Get(ctx, p.key(reference.Get("name").Str), &secret)
	return string(secret.Data[reference.Get("key").Str]), err
}

// configValue is secretValue for a ConfigMap. Few specs have one, so they are not watched.
func (p *pass) configValue(ctx context.Context, reference gjson.Result) (string, error) {
	var config corev1.ConfigMap
	err := p.store.Live.Get(ctx, p.key(reference.Get("name").Str), &config)
	return config.Data[reference.Get("key").Str], err
}
