// Package aso is a small stand-in for the Azure Service Operator. It makes Azure
// match the ASO objects whose reconcile-policy is "manage", and only reads for
// those whose policy is "skip".
package aso

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/azsim/azsim/controllers/credential"
	"github.com/azsim/azsim/controllers/defect"
)

// Options configures the operator. Credential is required.
type Options struct {
	Credential    credential.Factory
	ClientOptions *arm.ClientOptions // nil means the public cloud
	Poll          time.Duration      // wait before an operation is polled again; zero means 10s
	Resync        time.Duration      // wait before a ready object is compared with Azure again; zero means 10m
	Defects       defect.Set
}

// Setup adds the operator's controllers to a manager whose scheme has the ASO kinds.
func Setup(ctx context.Context, mgr ctrl.Manager, options Options) error {
	return nil
}
