// Package harness runs Kubernetes controllers, unmodified, against a fake Azure
// and a real Kubernetes API server, on one virtual clock.
//
// Make a [Harness] once, with the CRDs that the controllers need. Each call of
// [Harness.Run] then gives a function a fresh [World], in which it starts
// processes, changes objects, injects faults and lets time pass. The seed fixes
// the order of everything, so a run that fails once fails every time.
//
// Determinism needs state that belongs to the whole program: the global random
// generators and [net/http.DefaultTransport]. Runs in one program therefore take
// turns, and code outside a run should use neither while one is going on. A
// seed's digest is stable for one build, not across releases.
package harness

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/internal/bubble"
	"github.com/azsim/azsim/harness/internal/embedded"
	"github.com/azsim/azsim/harness/internal/envtest"
	"github.com/azsim/azsim/harness/internal/gateway"
)

// Kube names a Kubernetes API server. Both give the same digest.
type Kube string

const (
	// Embedded is the real API server's handlers over memory. It needs no binaries.
	Embedded Kube = "embedded"
	// Envtest is kube-apiserver and etcd, which are found or fetched as needed.
	Envtest Kube = "envtest"
)

// Config describes a [Harness].
type Config struct {
	// CRDs are served in every cluster, beside the built-in kinds.
	CRDs []*apiextensionsv1.CustomResourceDefinition
	// Scheme is that of clients and managers. Nil means client-go's.
	Scheme *runtime.Scheme
	// Kube is the server of management clusters. Empty means [Embedded].
	Kube Kube
	// Progress is told when binaries have to be fetched. Nil means nobody.
	Progress io.Writer
}

// A Harness holds the API servers that its runs share.
type Harness struct {
	scheme               *runtime.Scheme
	executor             *bubble.Executor
	management, workload *gateway.Server
	close                func() error
}

// New starts the API servers. Call it outside any testing/synctest bubble.
func New(config Config) (*Harness, error) {
	if kube := cmp.Or(config.Kube, Embedded); kube != Embedded && kube != Envtest {
		return nil, fmt.Errorf("unknown API server %q; want %s or %s", kube, Embedded, Envtest)
	}
	prepareProgram()
	inMemory, err := embedded.New(config.CRDs)
	if err != nil {
		return nil, err
	}
	backends := []apiserver.Backend{inMemory}
	if config.Kube == Envtest {
		external, err := envtest.New(config.CRDs, cmp.Or(config.Progress, io.Discard))
		if err != nil {
			return nil, errors.Join(err, inMemory.Close())
		}
		backends = append(backends, external)
	}

	h := &Harness{scheme: cmp.Or(config.Scheme, clientgoscheme.Scheme), executor: bubble.NewExecutor()}
	h.workload = gateway.NewServer(inMemory, h.executor, config.CRDs)
	h.management = h.workload
	if len(backends) > 1 {
		h.management = gateway.NewServer(backends[1], h.executor, config.CRDs)
	}
	h.close = sync.OnceValue(func() (err error) {
		for _, backend := range backends {
			err = errors.Join(err, backend.Close())
		}
		h.executor.Close()
		return err
	})
	return h, nil
}

// Close stops the API servers. No run may be going on.
func (h *Harness) Close() error { return h.close() }

// prepareProgram changes the package-level state of libraries that would upset a virtual
// clock.
var prepareProgram = sync.OnceFunc(func() {
	// The second default handler sleeps for 1ms less the time since the last
	// error. The clock jumps back on entering a bubble, so that can be years.
	if len(utilruntime.ErrorHandlers) > 1 {
		utilruntime.ErrorHandlers = append(utilruntime.ErrorHandlers[:1], utilruntime.ErrorHandlers[2:]...)
	}
	log.SetLogger(newLogger(globalTarget)) // has no effect if the program has set one
	klog.SetLogger(newLogger(globalTarget))
})
