package general

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/inventory"
)

const (
	group   = "/subscriptions/" + fakearm.Subscription + "/resourceGroups/g"
	table   = group + "/providers/Microsoft.Network/routeTables/t"
	located = `{"location":"eastus"}`
)

var widgets = &apiextensionsv1.CustomResourceDefinition{
	ObjectMeta: metav1.ObjectMeta{Name: "widgets.example.test"},
	Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: "example.test", Scope: apiextensionsv1.NamespaceScoped,
		Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Widget", ListKind: "WidgetList", Plural: "widgets", Singular: "widget"},
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
			Name: "v1", Served: true, Storage: true,
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			},
		}},
	},
}

// A fixture is a world in which the test takes the part of the process "operator",
// which reports no reconciles. It opens with a Widget, and a route table made for it.
type fixture struct {
	*harness.World
	inventory *inventory.Inventory
	errs      []error
}

// An example is what happens next, and the invariant that it breaks, if any.
type example struct {
	name, breaks string
	act          func(*fixture)
}

func check(t *testing.T, examples []example) {
	t.Helper()
	h, err := harness.New(harness.Config{CRDs: []*apiextensionsv1.CustomResourceDefinition{widgets}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = h.Close() }()
	for _, example := range examples {
		t.Run(example.name, func(t *testing.T) {
			options := harness.Options{Seed: 1, Azure: fakearm.Options{NoThrottle: true}}
			result := h.Run(t.Context(), options, func(w *harness.World) error {
				p := &fixture{World: w, inventory: inventory.New(w, 0)}
				w.Check(Standing(w, p.inventory, Options{})...)
				p.must(w.Start("operator", func(*harness.Process) error { return nil }))
				p.must(w.Client().Create(w.Context(), widget()))
				p.patch("operator", `{"metadata":{"finalizers":["example.test/table"]}}`)
				p.send("PUT", group, located)
				p.send("PUT", table, located)
				p.wait(time.Minute)
				example.act(p)
				return errors.Join(append(p.errs, w.Rest(time.Minute, 2*time.Minute))...)
			})
			broke := ""
			if result.Violation != nil {
				broke = result.Violation.Invariant
			}
			if result.Err != nil || broke != example.breaks {
				t.Errorf("violation = %v, error = %v; want one of %q", result.Violation, result.Err, example.breaks)
			}
		})
	}
}

func widget() *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion("example.test/v1")
	o.SetKind("Widget")
	o.SetNamespace("default")
	o.SetName("w")
	return o
}

func (p *fixture) must(err error)       { p.errs = append(p.errs, err) }
func (p *fixture) wait(d time.Duration) { p.must(p.Advance(d)) }

func (p *fixture) patch(actor, patch string) {
	p.must(p.Actor(actor).Client(p.Kube()).Patch(p.Context(), widget(), client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (p *fixture) report(status string) { p.reportAs("operator", status) }

func (p *fixture) reportAs(actor, status string) {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))
	p.must(p.Actor(actor).Client(p.Kube()).Status().Patch(p.Context(), widget(), patch))
}

func (p *fixture) deleteWidget() { p.must(p.Client().Delete(p.Context(), widget())) }

func (p *fixture) fault(text string) {
	fault, err := harness.ParseFault(strings.Fields(text))
	p.must(err)
	_, err = p.Inject(fault)
	p.must(err)
}

// send makes a request as the operator, and returns the body of the reply.
func (p *fixture) send(method, id, body string) string {
	operator := p.Actor("operator")
	token, err := operator.AzureCredential().GetToken(p.Context(), policy.TokenRequestOptions{})
	p.must(err)
	return p.request(operator.AzureOptions().Transport.Do, token.Token, method, id, body)
}

// outside makes a request as a script's command of that name does.
func (p *fixture) outside(method, id, body string) {
	p.Note("> outside %s", method)
	p.request(p.Azure().Outsider().RoundTrip, "", method, id, body)
	p.wait(0)
}

func (p *fixture) request(do func(*http.Request) (*http.Response, error), token, method, id, body string) string {
	url := "https://" + fakearm.Host + id + "?api-version=2024-05-01"
	request, _ := http.NewRequestWithContext(p.Context(), method, url, strings.NewReader(body)) // the URL is sound
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	reply, err := do(request)
	if err != nil {
		p.must(err)
		return ""
	}
	defer func() { _ = reply.Body.Close() }()
	answer, err := io.ReadAll(reply.Body)
	p.must(err)
	return string(answer)
}
