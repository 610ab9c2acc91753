package deployments

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/template"
)

const (
	// acceptedFor is how long a deployment waits before its first request (assumed).
	acceptedFor = 2 * time.Second
	// maxAttempts is how often a resource is sent while the answer is 429 (assumed).
	maxAttempts = 60
)

// A run is a deployment under way. A resource that fails holds back only those that depend on it.
type run struct {
	provider
	deployment *cloud.Resource
	template   *template.Template
	op         *cloud.Operation

	// status lacks the resources that have not been sent.
	status   map[*template.Resource]string
	failures []*cloud.Error
}

func newRun(p provider, deployment *cloud.Resource, t *template.Template, op *cloud.Operation) *run {
	return &run{provider: p, deployment: deployment, template: t, op: op, status: map[*template.Resource]string{}}
}

// schedule gives the operation its first task.
func (r *run) schedule() {
	r.op.Finally(func(*cloud.Operation) { r.record() })
	r.op.After(acceptedFor, func(op *cloud.Operation) {
		if op.Err == nil { // else a fault has failed the deployment as a whole
			r.deployment.State = "Running"
			r.advance()
		}
	})
}

// advance sends every resource whose dependencies have succeeded, and concludes once none is under way.
func (r *run) advance() {
	underWay := false
	for _, resource := range r.template.Resources {
		waits := slices.ContainsFunc(resource.DependsOn, func(other *template.Resource) bool { return r.status[other] != cloud.Succeeded })
		if r.status[resource] == "" && !waits {
			r.status[resource] = cloud.InProgress
			r.op.After(0, func(*cloud.Operation) { r.deploy(resource, 1) })
		}
		underWay = underWay || r.status[resource] == cloud.InProgress
	}
	if !underWay {
		r.conclude()
	}
}

func (r *run) deploy(resource *template.Resource, attempt int) {
	var response *cloud.Response
	body, err := resource.Body()
	if err == nil {
		response, err = r.send(r.op.Caller, http.MethodPut, resource.ID, resource.APIVersion, body)
	}
	switch {
	case err != nil && err.Status == http.StatusTooManyRequests && attempt < maxAttempts:
		r.op.After(max(err.RetryAfter, retryAfter), func(*cloud.Operation) { r.deploy(resource, attempt+1) })
	case err != nil || response.Operation == nil || response.Operation.Status != cloud.InProgress:
		r.settle(resource, err)
	default:
		r.op.Await(response.Operation)
		response.Operation.Finally(func(other *cloud.Operation) {
			r.op.After(0, func(*cloud.Operation) { r.settle(resource, other.Err) })
		})
	}
}

func (r *run) settle(resource *template.Resource, err *cloud.Error) {
	if r.status[resource] = cloud.Succeeded; err != nil {
		failure := *err
		r.status[resource], r.failures = cloud.Failed, append(r.failures, failure.At(resource.ID))
	}
	r.advance()
}

// conclude decides how the operation ends.
func (r *run) conclude() {
	if len(r.failures) > 0 {
		r.op.Err = cloud.BadRequest("DeploymentFailed", "At least one resource deployment operation failed.").At(r.deployment.ID)
		r.op.Err.Details = r.failures
		return
	}
	outputs, err := r.template.Outputs()
	if err != nil {
		r.op.Err = cloud.BadRequest("DeploymentOutputEvaluationFailed", "Unable to evaluate template outputs.")
		r.op.Err.Details = []*cloud.Error{err}
		return
	}
	r.deployment.Doc.Set("properties.outputs", outputs.Clone())
	r.deployment.Doc.Set("properties.outputResources", each(r.template.Resources, reference))
}

// record writes the operation's end into the deployment.
func (r *run) record() {
	now, properties := r.deployment.Cloud().Now(), r.deployment.Doc.Ensure("properties")
	r.deployment.State = r.op.Status
	properties["timestamp"], properties["duration"] = cloud.Timestamp(now), fmt.Sprintf("PT%.3fS", now.Sub(r.op.Started).Seconds())
	if r.op.Err != nil {
		envelope, _ := doc.Parse(r.op.Err.Response().Body) // it has just been encoded
		properties["error"] = envelope["error"]
	}
}
