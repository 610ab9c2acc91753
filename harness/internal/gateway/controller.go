package gateway

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/azsim/azsim/harness/internal/scheduler"
)

// The actors of the built-in controllers' requests.
const (
	// CollectorName collects garbage, empties namespaces and CRDs, and removes the Pods of lost Nodes.
	CollectorName = "gc"
	// DisruptionName keeps the status of disruption budgets.
	DisruptionName = "disruption"
	// KubeletName starts and ends Pods.
	KubeletName = "kubelet"
)

// retryDelay is a controller's pause after the server, or a webhook, refuses a request.
const retryDelay = 30 * time.Second

// controllers are what a cluster has of kube-controller-manager and its kubelets.
type controllers struct {
	garbage, namespaces, crds, lostPods, pods, budgets controller
	// podsStarted numbers the addresses of Pods. Only the controller of pods uses it.
	podsStarted int
}

func newControllers(c *Cluster) *controllers {
	return &controllers{
		garbage:    controller{cluster: c, actor: CollectorName, plan: c.planGarbage},
		namespaces: controller{cluster: c, actor: CollectorName, plan: c.planNamespace},
		crds:       controller{cluster: c, actor: CollectorName, plan: c.planCRD},
		lostPods:   controller{cluster: c, actor: CollectorName, plan: c.planLostPod},
		pods:       controller{cluster: c, actor: KubeletName, plan: c.planPod},
		budgets:    controller{cluster: c, actor: DisruptionName, plan: c.planBudget},
	}
}

// notice queues the objects for which a change may have made work. The caller
// holds c.mu.
func (c *Cluster) notice(made change) {
	c.noticeForGarbage(made)
	c.noticeForNamespaces(made)
	c.noticeForCRDs(made)
	c.noticeForPods(made)
	c.noticeForBudgets(made)
}

// A controller works through a queue of objects. It reads the mirror, and writes
// through the gates like any other caller. It has no goroutine while it is idle.
type controller struct {
	cluster *Cluster
	actor   string
	// plan is called without cluster.mu.
	plan func(*object) plan

	// These are guarded by cluster.mu.
	queue []types.UID
	busy  bool
}

// A plan is what a controller wants done about one object. The zero plan is nothing.
type plan struct {
	// calls are made in order, until one fails.
	calls []call
	// again, if positive, is how soon to look at the object again.
	again time.Duration
}

func perform(calls ...call) plan { return plan{calls: calls} }

// A call is one request of a controller.
type call struct {
	method, contentType string
	target              target
	body                []byte
}

// add queues an object. The caller holds cluster.mu.
func (ctl *controller) add(o *object) {
	if slices.Contains(ctl.queue, o.uid()) {
		return
	}
	ctl.queue = append(ctl.queue, o.uid())
	if !ctl.busy {
		ctl.busy = true
		// The gate lets the write that made the work finish first.
		ctl.post(o, scheduler.Delay{}, func() { go ctl.work() })
	}
}

// addAfter queues an object after a delay, if it is still there.
func (ctl *controller) addAfter(o *object, delay scheduler.Delay) {
	c := ctl.cluster
	ctl.post(o, delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.byUID[o.uid()] != nil {
			ctl.add(o)
		}
	})
}

func (ctl *controller) post(o *object, delay scheduler.Delay, open func()) {
	c := ctl.cluster
	id := "plan " + ctl.actor + " " + c.name + " " + o.object()
	c.gateway.scheduler.Post(&scheduler.Gate{ID: id, Life: c.life, Delay: delay, Open: open})
}

func (ctl *controller) work() {
	for o := ctl.next(); o != nil; o = ctl.next() {
		p := ctl.plan(o)
		for _, next := range p.calls {
			status := ctl.send(next)
			if status == http.StatusConflict { // the plan was out of date
				p.again = time.Nanosecond
				break
			}
			if status == 0 || status >= http.StatusMultipleChoices {
				p.again = retryDelay
				break
			}
		}
		if p.again > 0 {
			ctl.addAfter(o, scheduler.Delay{Fixed: p.again})
		}
	}
}

// next returns the first queued object that still exists, or nil.
func (ctl *controller) next() (o *object) {
	c := ctl.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	for o == nil && len(ctl.queue) > 0 && c.life.Err() == nil {
		o, ctl.queue = c.byUID[ctl.queue[0]], ctl.queue[1:]
	}
	ctl.busy = o != nil
	return o
}

// send returns the status of the reply, or 0 if none came.
func (ctl *controller) send(next call) int {
	c := ctl.cluster
	url := "https://" + c.host + c.served(next.target).urlPath()
	request, err := http.NewRequestWithContext(c.life, next.method, url, bytes.NewReader(next.body))
	if err != nil {
		return 0
	}
	manager := "kube-controller-manager"
	if ctl.actor == KubeletName {
		manager = KubeletName
	}
	request.Header = http.Header{"Content-Type": {next.contentType}, "User-Agent": {manager}}
	response, err := c.gateway.KubeTransport(Caller{Name: ctl.actor, Life: c.life}).RoundTrip(request)
	if err != nil {
		return 0
	}
	_ = response.Body.Close() // it is in memory
	return response.StatusCode
}

// remove deletes o, but not another object that has taken its name.
func remove(o *object, options metav1.DeleteOptions) call {
	options.APIVersion, options.Kind = "v1", "DeleteOptions"
	options.Preconditions = metav1.NewUIDPreconditions(o.stamps.uid)
	return call{http.MethodDelete, runtime.ContentTypeJSON, o.target, encode(options)}
}

func cascade(o *object, policy metav1.DeletionPropagation) call {
	return remove(o, metav1.DeleteOptions{PropagationPolicy: &policy})
}

// update writes a changed copy of o to one of its subresources.
func update(o *object, subresource string, changed runtime.Object) call {
	t := o.target
	t.subresource = subresource
	return call{http.MethodPut, runtime.ContentTypeJSON, t, encode(changed)}
}

// typed returns a copy of a built-in object, which cannot fail to decode.
func typed[T runtime.Object](o *object, blank T) T {
	decoded, err := o.decode(blank)
	if err != nil {
		panic(err)
	}
	return decoded.(T)
}
