package realazure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
)

// Access is a run's way to Azure. It converts to harness.RealAzure.
type Access struct {
	Credential azcore.TokenCredential
	Cloud      cloud.Configuration
	Transport  http.RoundTripper
}

// A Stop is the guard or the time limit ending a run.
type Stop struct {
	Limit   string // "guard" or "time-limit"
	Message string
}

func (s *Stop) Error() string { return s.Message }

// Run calls run, whose context ends at the time limit or at the guard's first
// refusal, and then deletes the run's groups, whatever has happened. The error
// says what could not be deleted.
func (s *Subscription) Run(ctx context.Context, plan *Plan, progress io.Writer, run func(context.Context, Access)) (stop *Stop, err error) {
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(s.options.MaxTime, func() {
		cancel(&Stop{Limit: "time-limit", Message: fmt.Sprintf("the run had not finished after %s (--max-time)", s.options.MaxTime)})
	})
	defer timer.Stop()

	n := newNames(plan.runID, runTags(plan.runID, time.Now().Add(s.options.MaxTime)))
	for _, group := range plan.groups {
		n.add(group)
	}
	t := &transport{
		next: s.transport, endpoint: s.endpoint, guard: newGuard(n, s.options),
		refused: func(err error) { cancel(&Stop{Limit: "guard", Message: err.Error()}) },
	}
	defer func() { // after a panic too
		stop, _ = errors.AsType[*Stop](context.Cause(limited))
		cancel(nil)
		groups := t.close()
		if len(groups) == 0 {
			return
		}
		later := fmt.Sprintf("sim cleanup --subscription %s --run %s", s.options.Subscription, plan.runID)
		_, _ = fmt.Fprintf(progress, "Cleaning up %s. If this is cut short, run: %s\n", strings.Join(groups, ", "), later)
		if err = s.Delete(context.WithoutCancel(ctx), groups, progress); err != nil {
			err = fmt.Errorf("%w\nWhat is left costs money. To try again: %s", err, later)
		}
	}()
	run(limited, Access{Credential: s.credential, Cloud: s.cloud, Transport: t})
	return nil, nil
}
