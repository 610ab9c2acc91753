package embedded

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	storageerrors "k8s.io/apiserver/pkg/storage/errors"
	"k8s.io/apiserver/pkg/util/dryrun"
)

var (
	immortalNamespaces = []string{metav1.NamespaceDefault, metav1.NamespacePublic, metav1.NamespaceSystem}
	systemNamespaces   = append([]string{corev1.NamespaceNodeLease}, immortalNamespaces...)
)

func systemNamespace(name string) *corev1.Namespace {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	initialize(namespace)
	return namespace
}

// namespaceStore only marks a deleted namespace as terminating. Whoever empties
// it then clears spec.finalizers through the finalize subresource.
type namespaceStore struct{ mainStore }

func (s namespaceStore) Delete(ctx context.Context, name string, validate rest.ValidateObjectFunc,
	options *metav1.DeleteOptions,
) (runtime.Object, bool, error) {
	object, err := s.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, false, err
	}
	switch namespace := object.(*corev1.Namespace); {
	case namespace.DeletionTimestamp == nil:
		terminating, err := s.terminate(ctx, name, validate, options)
		return terminating, false, err
	case len(namespace.Spec.Finalizers) > 0:
		return namespace, false, nil
	}
	return s.Store.Delete(ctx, name, validate, options)
}

func (s namespaceStore) terminate(ctx context.Context, name string, validate rest.ValidateObjectFunc,
	options *metav1.DeleteOptions,
) (runtime.Object, error) {
	key, err := s.KeyFunc(ctx, name)
	if err != nil {
		return nil, err
	}
	mark := storage.SimpleUpdate(func(object runtime.Object) (runtime.Object, error) {
		namespace := object.(*corev1.Namespace)
		if err := validate(ctx, namespace); err != nil {
			return nil, err
		}
		namespace.DeletionTimestamp, namespace.Status.Phase = new(metav1.Now()), corev1.NamespaceTerminating
		return namespace, nil
	})
	out := &corev1.Namespace{}
	preconditions := (*storage.Preconditions)(options.Preconditions)
	err = s.Storage.GuaranteedUpdate(ctx, key, out, false, preconditions, mark, dryrun.IsDryRun(options.DryRun), nil)
	return out, storageerrors.InterpretUpdateError(err, s.DefaultQualifiedResource, name)
}

func (s namespaceStore) DeleteCollection(context.Context, rest.ValidateObjectFunc, *metav1.DeleteOptions,
	*internalversion.ListOptions,
) (runtime.Object, error) {
	return nil, apierrors.NewMethodNotSupported(s.DefaultQualifiedResource, "deletecollection")
}

// isFinalized is the store's last question before an update removes a deleted object.
func isFinalized(_ context.Context, _ string, object, _ runtime.Object) bool {
	namespace, ok := object.(*corev1.Namespace)
	return !ok || len(namespace.Spec.Finalizers) == 0
}

// checkNamespace does the work of the NamespaceLifecycle admission plugin.
func checkNamespace(ctx context.Context, write admission.Attributes) error {
	if write.GetResource().GroupResource() == corev1.Resource("namespaces") {
		if write.GetOperation() == admission.Delete && slices.Contains(immortalNamespaces, write.GetName()) {
			return admission.NewForbidden(write, errors.New("this namespace may not be deleted"))
		}
		return nil
	}
	if write.GetNamespace() == "" || write.GetOperation() != admission.Create {
		return nil
	}
	group := builtinVersions()[core]
	if err := group.install(); err != nil {
		return err
	}
	ctx = request.WithRequestInfo(request.WithNamespace(ctx, ""), &request.RequestInfo{Resource: "namespaces"}) // for the error's wording
	namespace, err := group.storage["namespaces"].(rest.Getter).Get(ctx, write.GetNamespace(), &metav1.GetOptions{})
	if err != nil || namespace.(*corev1.Namespace).DeletionTimestamp == nil {
		return err
	}
	err = admission.NewForbidden(write,
		fmt.Errorf("unable to create new content in namespace %s because it is being terminated", write.GetNamespace()))
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status.ErrStatus.Details.Causes = []metav1.StatusCause{{
			Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace",
			Message: fmt.Sprintf("namespace %s is being terminated", write.GetNamespace()),
		}}
	}
	return err
}
