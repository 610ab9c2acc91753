package manager

import (
	"context"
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
type webhookServer struct {
	webhook.Server
	host       Host
	scheme     *runtime.Scheme
	awaitCache func(context.Context) bool
}

func (s *webhookServer) Register(path string, handler http.Handler) {
	if hook, ok := handler.(*admission.Webhook); ok && hook.LogConstructor == nil {
		hook.LogConstructor = func(_ logr.Logger, request *admission.Request) logr.Logger {
			return admission.DefaultLogConstructor(s.host.Logger.WithName("admission"), request)
		}
	}
	s.Server.Register(path, handler)
	added := endpoint{server: s, path: path}
	for kind := range s.scheme.AllKnownTypes() {
		if phase, ok := phaseOf(path, kind); ok {
			added.phase, added.kind = phase, kind
		}
	}
	if _, isAdmission := handler.(*admission.Webhook); isAdmission && added.phase == "" {
		s.host.Logger.Info("this webhook is called only if a webhook configuration names its path", "path", path)
	}
	s.host.Webhooks.add(added)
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
