// Package aso is a small stand-in for the Azure Service Operator. It makes Azure
// match the ASO objects, but only reads for those whose reconcile-policy is "skip".
package aso

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/credential"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
	"github.com/azsim/azsim/controllers/internal/store"
)

// Options configures the operator. Credential is required.
type Options struct {
	// Credential logs in for each identity. It is required.
	Credential    credential.Factory
	ClientOptions *arm.ClientOptions // nil means the public cloud
	Poll          time.Duration      // wait before an operation is polled again; zero means 10s
	Resync        time.Duration      // wait before a ready object is compared with Azure again; zero means 10m
	// Defects are the historical bugs to put back. The zero value has none.
	Defects defect.Set
	// Subscription is that of a resource group whose spec and credential name none.
	Subscription string
	// Maintenance adds the controller of MaintenanceConfigurations, which few clusters have.
	Maintenance bool
}

// Setup adds the operator's controllers to a manager whose scheme has the ASO kinds.
func Setup(_ context.Context, mgr ctrl.Manager, options Options) error {
	if options.Credential == nil {
		return errors.New("aso: Options.Credential is required")
	}
	options.Poll = cmp.Or(options.Poll, 10*time.Second)
	options.Resync = cmp.Or(options.Resync, 10*time.Minute)
	clients := azure.NewClients(options.Credential, options.ClientOptions, options.Defects)
	for _, kind := range asokind.All {
		if kind == asokind.Maintenance && !options.Maintenance {
			continue
		}
		objects := &store.Store[asoapi.Object]{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), New: kind.New}
		err := ctrl.NewControllerManagedBy(mgr).WithOptions(requeue.ControllerOptions()).
			For(kind.New(), builder.WithPredicates(store.Edited(string(appliedTags)))).
			Complete(&reconciler{options: options, kind: kind, store: objects, clients: clients})
		if err != nil {
			return fmt.Errorf("aso: controller of %s: %w", kind.Name, err)
		}
	}
	return nil
}
