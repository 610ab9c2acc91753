package envtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// startTimeout is generous because CI machines are often overloaded.
const startTimeout = 3 * time.Minute

// server is one etcd and one kube-apiserver.
type server struct {
	folder   string // holds everything that the processes write
	log      *os.File
	lifeline *lifeline
	exits    []chan struct{} // one for each process, closed when it has gone

	etcd   *url.URL
	config *rest.Config

	url      string
	client   *http.Client
	webhooks *webhooks
	storage  *storage
	kube     client.Client

	copiesMutex sync.Mutex
	// copies are the CRDs that kube-apiserver has. They outlast a cluster, which
	// spares the next one the wait if it has the same.
	copies apiserver.Definitions
}

func startServer(binaries string, crds apiserver.Definitions, webhooks *webhooks) (*server, error) {
	for tries := 1; ; tries++ {
		// Another program can take a port between its choice and its use.
		s, err := tryServer(binaries, crds, webhooks)
		if err == nil || tries == 3 || !strings.Contains(err.Error(), syscall.EADDRINUSE.Error()) {
			return s, err
		}
	}
}

func tryServer(binaries string, crds apiserver.Definitions, webhooks *webhooks) (*server, error) {
	folder, err := os.MkdirTemp("", "azsim-envtest-")
	if err != nil {
		return nil, err
	}
	s := &server{folder: folder, webhooks: webhooks, copies: apiserver.Definitions{}}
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
func (s *server) prepare(crds apiserver.Definitions) (err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(apiextensionsv1.AddToScheme(scheme), registrationv1.AddToScheme(scheme)); err != nil {
		return err
	}
	if s.kube, err = client.New(s.config, client.Options{Scheme: scheme, HTTPClient: s.client}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()

	s.storage = newStorage(s.etcd)
	for _, object := range s.webhooks.configurations() {
		if err := s.kube.Create(ctx, object); err != nil {
			return fmt.Errorf("installing %s: %w", object.GetName(), err)
		}
	}
	if err := s.define(slices.Collect(maps.Values(crds))...); err != nil {
		return err
	}
	if err := retry(ctx, s.checkReady); err != nil {
		return err
	}
	return s.storage.remember()
}

// checkReady reports what the server's own controllers have yet to do.
func (s *server) checkReady() error {
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespacePublic, metav1.NamespaceSystem, corev1.NamespaceNodeLease} {
		response, err := s.get("/api/v1/namespaces/" + name)
		if err != nil {
			return err
		}
		if response.Status != http.StatusOK {
			return fmt.Errorf("there is no namespace %s", name)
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

func (s *server) get(uri string) (apiserver.Response, error) {
	return s.do(apiserver.Request{Method: http.MethodGet, URI: uri, Accept: runtime.ContentTypeJSON})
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
	for _, exited := range s.exits {
		<-exited
	}
	if s.log != nil {
		errs = append(errs, s.log.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(s.folder))...)
}
