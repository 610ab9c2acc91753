// Command manager runs the address operator.
package main

import (
	"errors"
	"flag"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	networkv1 "example.com/address-operator/api/v1"
	"example.com/address-operator/internal/controller"
	webhookv1 "example.com/address-operator/internal/webhook/v1"
)

func main() {
	options := ctrl.Options{LeaderElectionID: "address-operator.example.com", LeaderElectionReleaseOnCancel: true}
	options.Metrics = metricsserver.Options{SecureServing: true}
	flag.StringVar(&options.Metrics.BindAddress, "metrics-bind-address", "0", "where metrics are served")
	flag.StringVar(&options.HealthProbeBindAddress, "health-probe-bind-address", ":8081", "where probes are answered")
	flag.BoolVar(&options.LeaderElection, "leader-elect", false, "let only one replica reconcile")
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logging)))

	if err := run(options); err != nil {
		ctrl.Log.Error(err, "the manager stopped")
		os.Exit(1)
	}
}

func run(options ctrl.Options) error {
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err = errors.Join(err, networkv1.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	ips, err := armnetwork.NewPublicIPAddressesClient(os.Getenv("AZURE_SUBSCRIPTION_ID"), credential, nil)
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	if err != nil {
		return err
	}
	if err := errors.Join(
		(&controller.PublicAddressReconciler{Client: mgr.GetClient(), IPs: ips}).SetupWithManager(mgr),
		webhookv1.SetupPublicAddressWebhookWithManager(mgr),
		mgr.AddHealthzCheck("healthz", healthz.Ping),
		mgr.AddReadyzCheck("readyz", healthz.Ping),
	); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
