package envtest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// startTimeout is generous because CI machines are often overloaded.
const startTimeout = 3 * time.Minute

var administrator = envtest.User{Name: "admin", Groups: []string{"system:masters"}}

// server is one etcd and one kube-apiserver.
type server struct {
	folder   string // holds everything that the processes write
	log      *os.File
	lifeline *lifeline
	plane    envtest.ControlPlane

	url      string
	client   *http.Client
	webhooks *webhooks
	storage  *storage
}

func startServer(binaries string, crds []*apiextensionsv1.CustomResourceDefinition, webhooks *webhooks) (*server, error) {
	folder, err := os.MkdirTemp("", "azsim-envtest-")
	if err != nil {
		return nil, err
	}
	s := &server{folder: folder, webhooks: webhooks}
	if err = s.launch(binaries); err != nil {
		err = fmt.Errorf("%w%s", err, s.lastWords())
	} else {
		err = s.prepare(crds)
	}
	if err != nil {
		return nil, errors.Join(err, s.stop())
	}
	return s, nil
}

// launch starts the processes and waits until they are healthy.
func (s *server) launch(binaries string) (err error) {
	if s.lifeline, err = newLifeline(s.folder); err != nil {
		return err
	}
	if s.log, err = os.Create(filepath.Join(s.folder, "log")); err != nil {
		return err
	}
	etcd := &envtest.Etcd{DataDir: filepath.Join(s.folder, "data"), Out: s.log, Err: s.log, StartTimeout: startTimeout}
	if etcd.Path, err = s.lifeline.tie(filepath.Join(binaries, etcdBinary)); err != nil {
		return err
	}
	kube := &envtest.APIServer{CertDir: s.folder, Out: s.log, Err: s.log, StartTimeout: startTimeout}
	if kube.Path, err = s.lifeline.tie(filepath.Join(binaries, serverBinary)); err != nil {
		return err
	}
	kube.Configure().
		Set("watch-cache", "false").
		Set("enable-priority-and-fairness", "false").
		Set("advertise-address", "127.0.0.1"). // needs no route to the outside
		Set("endpoint-reconciler-type", "none").
		Set("etcd-compaction-interval", "1m").
		Set("event-ttl", "8760h"). // on wall time, an Event would vanish unseen
		Set("service-cluster-ip-range", "10.0.0.0/16").
		// These read informers, or wait for controllers that envtest lacks.
		Set("disable-admission-plugins", "DefaultIngressClass", "DefaultStorageClass", "DefaultTolerationSeconds", "LimitRanger",
			"PodSecurity", "Priority", "ResourceQuota", "RuntimeClass", "ServiceAccount", "StorageObjectInUseProtection")
	s.plane = envtest.ControlPlane{Etcd: etcd, APIServer: kube}
	return s.plane.Start()
}

// lastWords returns the end of the processes' output.
func (s *server) lastWords() string {
	output, _ := os.ReadFile(filepath.Join(s.folder, "log")) // without it there is nothing to add
	if len(output) == 0 {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return "; the output ends:\n\t" + strings.Join(lines[max(0, len(lines)-5):], "\n\t")
}

// prepare brings a healthy server to the state in which every cluster begins.
func (s *server) prepare(crds []*apiextensionsv1.CustomResourceDefinition) error {
	user, err := s.plane.AddUser(administrator, &rest.Config{QPS: -1, DisableCompression: true, WarningHandler: rest.NoWarnings{}})
	if err != nil {
		return err
	}
	config := user.Config()
	s.url = strings.TrimSuffix(config.Host, "/")
	if s.client, err = rest.HTTPClientFor(config); err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(apiextensionsv1.AddToScheme(scheme), registrationv1.AddToScheme(scheme)); err != nil {
		return err
	}
	kube, err := client.New(config, client.Options{Scheme: scheme, HTTPClient: s.client})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()

	objects := s.webhooks.configurations()
	for _, given := range crds {
		crd := given.DeepCopy()
		crd.ResourceVersion, objects = "", append(objects, crd)
	}
	for _, object := range objects {
		if err := kube.Create(ctx, object); err != nil {
			return fmt.Errorf("installing %s: %w", object.GetName(), err)
		}
	}
	for _, crd := range crds {
		if err := retry(ctx, func() error { return backdate(ctx, kube, crd.Name) }); err != nil {
			return fmt.Errorf("CRD %s: %w", crd.Name, err)
		}
	}
	if err := retry(ctx, func() error { return s.checkReady(crds) }); err != nil {
		return err
	}
	s.storage, err = rememberStorage(s.plane.Etcd.URL)
	return err
}

// backdate makes a CRD look long established. kube-apiserver delays each create
// by two seconds while a CRD is new.
func backdate(ctx context.Context, kube client.Client, name string) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := kube.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
		return err
	}
	for i, condition := range crd.Status.Conditions {
		if condition.Type == apiextensionsv1.Established && condition.Status == apiextensionsv1.ConditionTrue {
			crd.Status.Conditions[i].LastTransitionTime = metav1.Unix(1, 0)
			return kube.Status().Update(ctx, &crd)
		}
	}
	return fmt.Errorf("not established: %v", crd.Status.Conditions)
}

// checkReady reports what the server's own controllers have yet to do.
func (s *server) checkReady(crds []*apiextensionsv1.CustomResourceDefinition) error {
	type probe struct{ uri, want string }
	var probes []probe
	for _, namespace := range []string{metav1.NamespaceDefault, metav1.NamespacePublic, metav1.NamespaceSystem, corev1.NamespaceNodeLease} {
		probes = append(probes, probe{"/api/v1/namespaces/" + namespace, namespace})
	}
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			if groupVersion := crd.Spec.Group + "/" + version.Name; version.Served {
				probes = append(probes, probe{"/apis", groupVersion}, probe{"/apis/" + groupVersion, crd.Spec.Names.Plural})
			}
		}
	}
	for _, p := range probes {
		response, err := s.do(apiserver.Request{Method: http.MethodGet, URI: p.uri, Accept: runtime.ContentTypeJSON})
		if err != nil {
			return err
		}
		if response.Status != http.StatusOK || !strings.Contains(string(response.Body), `"`+p.want+`"`) {
			return fmt.Errorf("%s does not show %s", p.uri, p.want)
		}
	}

	called := sets.New[apiserver.Phase]()
	response, err := s.do(apiserver.Request{
		Method: http.MethodPost, URI: "/api/v1/namespaces/default/configmaps?dryRun=All",
		ContentType: runtime.ContentTypeJSON, Body: []byte(`{"metadata":{"name":"probe"}}`),
		Admit: func(phase apiserver.Phase, _ *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
			called.Insert(phase)
			return nil
		},
	})
	if err == nil && !called.HasAll(apiserver.Mutating, apiserver.Validating) {
		err = fmt.Errorf("a write did not pass both webhooks: %s", response.Body)
	}
	return err
}

// retry returns check's last error if ctx ends before it succeeds.
func retry(ctx context.Context, check func() error) error {
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// stop kills the processes, as they hold nothing worth a graceful end, and
// waits until they are gone.
func (s *server) stop() error {
	var errs []error
	if s.client != nil {
		s.client.CloseIdleConnections()
	}
	if s.lifeline != nil {
		errs = append(errs, s.lifeline.cut())
	}
	if err := s.plane.Stop(); !errors.Is(err, syscall.ESRCH) {
		errs = append(errs, err)
	}
	if s.log != nil {
		errs = append(errs, s.log.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(s.folder))...)
}
