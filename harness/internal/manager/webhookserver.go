package manager

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// A webhookServer is the stock server without its listener and certificates.
// With no webhook configuration to read, it learns from each path what it is for.
type webhookServer struct {
	webhook.Server
	host       Host
	scheme     *runtime.Scheme
	awaitCache func(context.Context) bool
	// unsupported is the first registration that cannot be served.
	unsupported error
}

// conversionPath is registered for any convertible type, whatever its CRD says.
// A CRD that would call it is refused when the harness is made.
const conversionPath = "/convert"

func (s *webhookServer) Register(path string, handler http.Handler) {
	if hook, ok := handler.(*admission.Webhook); ok && hook.LogConstructor == nil {
		hook.LogConstructor = func(_ logr.Logger, request *admission.Request) logr.Logger {
			return admission.DefaultLogConstructor(s.host.Logger.WithName("admission"), request)
		}
	}
	s.Server.Register(path, handler)
	for kind := range s.scheme.AllKnownTypes() {
		if phase, ok := phaseOf(path, kind); ok {
			s.host.Webhooks.add(endpoint{server: s, path: path, phase: phase, kind: kind})
			return
		}
	}
	if path != conversionPath && s.unsupported == nil {
		s.unsupported = fmt.Errorf("webhook path %q is not supported: want /mutate-GROUP-VERSION-KIND or /validate-GROUP-VERSION-KIND, "+
			"in lower case with hyphens for dots, for a kind in the manager's scheme", path)
	}
}

// phaseOf reports whether path is the conventional one for a webhook of kind.
func phaseOf(path string, kind schema.GroupVersionKind) (apiserver.Phase, bool) {
	verb, name, _ := strings.Cut(path, "-")
	phase := map[string]apiserver.Phase{"/mutate": apiserver.Mutating, "/validate": apiserver.Validating}[verb]
	want := strings.ReplaceAll(kind.Group, ".", "-") + "-" + kind.Version + "-" + strings.ToLower(kind.Kind)
	// The core group is written both as "/mutate--v1-pod" and as "/mutate-v1-pod".
	return phase, phase != "" && strings.TrimPrefix(name, "-") == strings.TrimPrefix(want, "-")
}

func (*webhookServer) Start(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func (*webhookServer) StartedChecker() healthz.Checker { return healthz.Ping }
