package aso

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
	"github.com/azsim/azsim/controllers/internal/store"
)

// reconciler serves one kind.
type reconciler struct {
	options Options
	kind    *asokind.Kind
	store   *store.Store[asoapi.Object]
	clients *azure.Clients
}

// pass is one reconcile of one object.
type pass struct {
	*reconciler
	*store.Draft[asoapi.Object]
	status       *asoapi.Status
	id           string
	azure        *azure.Client
	subscription string // that of the credential
}

// Reconcile implements [reconcile.Reconciler].
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	draft, err := r.store.Load(ctx, request.NamespacedName)
	if draft == nil {
		return reconcile.Result{}, err
	}
	resource := draft.Object.GetResource()
	p := &pass{reconciler: r, Draft: draft, status: &resource.Status}
	resync := r.options.Resync
	if p.Object.GetDeletionTimestamp() != nil {
		err, resync = p.delete(ctx), 0
	} else {
		err = p.reconcile(ctx)
	}
	p.report(err)
	return requeue.Result(ctx, requeue.Worst(client.IgnoreNotFound(p.Save(ctx)), err), resync)
}

func (p *pass) reconcile(ctx context.Context) error {
	managed := asokind.Managed(p.Object)
	if controllerutil.AddFinalizer(p.Object, asoapi.Finalizer) {
		p.recordTags() // so that its creation needs no write of its own for that
		if err := p.Save(ctx); err != nil {
			return err
		}
	}
	if err := p.logIn(ctx); err != nil {
		return err
	}
	if err := p.locate(ctx); err != nil {
		return err
	}
	actual, err := p.read(ctx)
	if err != nil {
		return err
	}
	if actual == nil && !managed {
		p.status.ID, p.status.Document, p.status.Flattened = "", asoapi.Document{}, ""
		p.setReady(asoapi.Condition{Severity: warning, Reason: asoapi.ReasonNotFound, Message: p.id + " does not exist"})
		return nil
	}
	if actual != nil {
		if p.status.AppliedGeneration == p.Object.GetGeneration() && p.mayBeRemade(actual) {
			p.status.AppliedGeneration = 0
		}
		if err := p.observe(actual); err != nil {
			return err
		}
	}
	if managed {
		if err := p.converge(ctx, actual); err != nil {
			return err
		}
	}
	if err := p.export(ctx); err != nil {
		return err
	}
	p.setReady(asoapi.Condition{Reason: asoapi.ReasonSucceeded})
	return nil
}

// read returns the resource once any operation on it has ended, or nil if there is none.
func (p *pass) read(ctx context.Context) (json.RawMessage, error) {
	if p.status.Operation != nil {
		return p.resume(ctx)
	}
	actual, err := p.azure.Do(ctx, azure.Request{Method: http.MethodGet, Path: p.id})
	if azure.IsNotFound(err) || err != nil && p.kind == asokind.ResourceGroup && p.options.Defects.Has(defect.ErrorMeansAbsent) {
		return nil, nil
	}
	return actual, err
}

// mayBeRemade reports whether a running agent pool has changed since it was last observed. A cluster
// that is made again brings its pools back as they first were, so what was applied since may be gone.
func (p *pass) mayBeRemade(actual json.RawMessage) bool {
	last := p.status.Properties
	return p.kind == asokind.AgentPool && p.plain() && last != nil && !stopped(actual, nil) &&
		gjson.GetBytes(last.Raw, "eTag").Str != gjson.GetBytes(actual, "properties.eTag").Str
}

// observe copies a resource into the status. One that is busy is waited for.
func (p *pass) observe(actual json.RawMessage) error {
	document, err := azure.Decode[asoapi.Document](actual)
	if err != nil {
		return err
	}
	if state := provisioningState(actual); azure.Busy(state) {
		return requeue.After(p.options.Poll, "%s is %s", azure.Short(p.id), state)
	}
	p.status.ID, p.status.Document = p.id, *document
	if !p.plain() {
		p.status.Flattened, err = flatten(actual)
	}
	return err
}

// plain reports whether the spec is an ARM document, and not in ASO's own form.
func (p *pass) plain() bool {
	spec := &p.Object.GetResource().Spec
	return spec.Flattened == "" && (spec.Properties != nil || p.kind == asokind.ResourceGroup && spec.Owner.ARMID != "")
}

// converge writes the resource if it is absent, broken, drifted or behind the spec.
func (p *pass) converge(ctx context.Context, actual json.RawMessage) (err error) {
	spec, generation := p.Object.GetResource().Spec.Document, p.Object.GetGeneration()
	var wanted json.RawMessage
	if p.plain() {
		wanted, err = keepingOthersChanges(spec, actual, p.kind, appliedTags.Names(p.Object))
	} else {
		wanted, err = p.translate(ctx)
	}
	if err != nil {
		return err
	}
	// With no record of what was applied, as after a move, the resource itself is the record.
	applied := p.status.AppliedGeneration == generation ||
		p.status.AppliedGeneration == 0 && satisfies(actual, wanted, p.kind.Children) && !p.hasDroppedTags(actual)
	healthy, asleep := actual != nil && !azure.Broken(provisioningState(actual)), stopped(actual, wanted)
	switch {
	case healthy && applied && (asleep || !drifted(actual, wanted, p.kind.Restored)):
		p.status.AppliedGeneration = generation
		appliedTags.Set(p.Object, p.ownTags())
		return nil
	case asleep:
		return requeue.After(p.options.Resync, "%s is stopped; the change waits until it is started", azure.Short(p.id))
	}
	// A tag that reached Azure without a record would be taken for someone else's, and kept for ever.
	if p.recordTags() {
		if err := p.Save(ctx); err != nil {
			return err
		}
	}
	// A write under a policy that has since been paused would race with the next owner's.
	now := p.kind.New()
	if err := p.store.Live.Get(ctx, client.ObjectKeyFromObject(p.Object), now); err != nil {
		return err
	}
	if !asokind.Managed(now) || now.GetDeletionTimestamp() != nil {
		return requeue.After(p.options.Poll, "the object has changed")
	}
	body, err := withChildren(wanted, actual, p.kind.Children)
	if err != nil {
		return err
	}
	request := azure.Request{Method: http.MethodPut, Path: p.id, Body: body}
	if p.plain() { // the body has what others had added by the time of the read
		request.Header = azure.IfMatch(gjson.GetBytes(actual, "etag").Str)
	}
	if actual, err = p.start(ctx, request); err != nil {
		return err
	}
	return p.observe(actual)
}

func (p *pass) delete(ctx context.Context) error {
	if controllerutil.ContainsFinalizer(p.Object, asoapi.Finalizer) && asokind.Policy(p.Object) == asoapi.PolicyManage {
		if err := p.deleteResource(ctx); err != nil {
			return err
		}
	}
	controllerutil.RemoveFinalizer(p.Object, asoapi.Finalizer)
	return nil
}

func (p *pass) deleteResource(ctx context.Context) error {
	if err := p.logIn(ctx); err != nil {
		return err
	}
	// Once the resource has been seen, its parent's object is not needed: that may go first.
	if p.id = p.status.ID; p.id == "" {
		if err := p.locate(ctx); errors.Is(err, errNoObject) {
			return nil // nothing can have been made
		} else if err != nil {
			return err
		}
	}
	if running := p.status.Operation; running != nil && running.Method == http.MethodDelete {
		_, err := p.resume(ctx)
		return err
	}
	if _, err := p.start(ctx, azure.Request{Method: http.MethodDelete, Path: p.id}); !azure.IsNotFound(err) {
		return err
	}
	return nil
}

// namespaceCredential is the Secret of a namespace's objects that name none.
const namespaceCredential = "aso-credential"

func (p *pass) logIn(ctx context.Context) (err error) {
	var secret corev1.Secret
	name := p.Object.GetAnnotations()[asoapi.CredentialFromAnnotation]
	err = p.store.Client.Get(ctx, p.key(cmp.Or(name, namespaceCredential)), &secret)
	if err != nil && (name != "" || !apierrors.IsNotFound(err)) {
		return fmt.Errorf("reading the credential: %w", err)
	}
	p.subscription = cmp.Or(string(secret.Data[asokind.SubscriptionKey]), p.options.Subscription)
	p.azure, err = p.clients.For(asokind.Identity(secret.Data))
	return err
}

func (p *pass) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: p.Object.GetNamespace(), Name: name}
}

func (p *pass) start(ctx context.Context, request azure.Request) (json.RawMessage, error) {
	operation, err := p.azure.Start(ctx, request)
	if err != nil {
		return nil, err
	}
	return p.follow(ctx, operation, asoapi.Operation{Method: request.Method, Generation: p.Object.GetGeneration()})
}

func (p *pass) resume(ctx context.Context) (json.RawMessage, error) {
	record := *p.status.Operation
	operation, err := p.azure.Resume(record.Method, p.id, record.ResumeToken)
	if err != nil {
		p.status.Operation = nil
		return nil, err
	}
	return p.follow(ctx, operation, record)
}

// follow keeps the record of an operation in the status for as long as the operation runs.
func (p *pass) follow(ctx context.Context, operation *azure.Operation, record asoapi.Operation) (json.RawMessage, error) {
	resource, err := operation.Wait(ctx, 0, p.options.Poll)
	p.status.Operation = nil
	if record.ResumeToken = operation.Token(); record.ResumeToken != "" {
		p.status.Operation = &record
	}
	if err == nil {
		p.status.AppliedGeneration = record.Generation
	}
	return resource, err
}
