// Command habits is an operator with every habit that keeps a controller from being
// linked into the simulator. It is also on older libraries than the simulator is.
// It makes a resource group for each ConfigMap in the namespace "default".
package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var subscription = os.Getenv("AZURE_SUBSCRIPTION_ID")

func main() {
	var verbosity klog.Level
	check(verbosity.Set("2"))
	ctrl.SetLogger(klog.Background())
	ctrl.Log.Info("through ctrl.Log")
	klog.V(2).Info("through klog at level 2")
	metrics.Registry.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "habits_total"}))

	ctx := ctrl.SetupSignalHandler()
	mgr := must(ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Controller: config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: 2},
	}))
	credential := must(azidentity.NewDefaultAzureCredential(nil)) // both controllers share it
	for _, suffix := range []string{"-a", "-b"} {                 // and they share a name
		groups := must(armresources.NewResourceGroupsClient(subscription, credential, nil))
		check(ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(makeGroups(groups, suffix)))
	}
	go useClientGo(ctx, kubernetes.NewForConfigOrDie(mgr.GetConfig()), credential)
	check(mgr.Start(ctx))
}

var azureLock sync.Mutex

func makeGroups(groups *armresources.ResourceGroupsClient, suffix string) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		if request.Name == "panic-in-reconcile" {
			panic("in a reconcile")
		}
		azureLock.Lock()
		defer azureLock.Unlock()
		_, err := groups.CreateOrUpdate(ctx, request.Name+suffix, armresources.ResourceGroup{Location: new("eastus")}, nil)
		return ctrl.Result{}, err
	}
}

// useClientGo reads each group with client-go's own informer and queue, and net/http's own transports.
func useClientGo(ctx context.Context, kube kubernetes.Interface, credential azcore.TokenCredential) {
	queue := workqueue.NewTyped[string]()
	informer := informers.NewSharedInformerFactory(kube, 0).Core().V1().ConfigMaps().Informer()
	must(informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(o any) { queue.Add(o.(*corev1.ConfigMap).Name) }}))
	go informer.RunWithContext(ctx)

	transports := map[string]http.RoundTripper{"default": http.DefaultTransport, "cloned": http.DefaultTransport.(*http.Transport).Clone()}
	for {
		name, _ := queue.Get()
		if name == "panic-in-goroutine" {
			panic("in a goroutine")
		}
		token := must(credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://management.azure.com/.default"}}))
		for suffix, transport := range transports {
			url := fmt.Sprintf("https://management.azure.com/subscriptions/%s/resourceGroups/%s-%s?api-version=2021-04-01", subscription, name, suffix)
			request := must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))
			request.Header.Set("Authorization", "Bearer "+token.Token)
			check(must(transport.RoundTrip(request)).Body.Close())
		}
		queue.Done(name)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		klog.Fatal(err)
	}
}
