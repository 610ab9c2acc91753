package embedded

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

const leasePath = "/apis/coordination.k8s.io/v1/namespaces/default/leases/a"

// mostly draws the first choice more often than all the others together.
func mostly(t *rapid.T, label string, usual string, others ...string) string {
	if rapid.IntRange(0, 7).Draw(t, label+" is usual") > 0 {
		return usual
	}
	return rapid.SampledFrom(others).Draw(t, label)
}

// drawRenewal returns an update of the Lease as a server last returned it.
func drawRenewal(t *rapid.T) func(current []byte) apiserver.Request {
	manager := mostly(t, "manager", "m", "n", "", "m&dryRun=All")
	metadata := mostly(t, "metadata", "", `,"labels":{"a":"1"}`, `,"managedFields":[{}]`, `,"creationTimestamp":"2001-01-01T00:00:00Z"`)
	spec := mostly(t, "spec", `"holderIdentity":"x"`, `"holderIdentity":"y"`, `"holderIdentity":"x","bogus":1`)
	renewed := mostly(t, "renewTime", fmt.Sprintf(`"2030-01-01T00:00:0%d.000001Z"`, rapid.IntRange(0, 9).Draw(t, "second")), "null", `"soon"`)
	version := mostly(t, "version", "current", "1", "")
	return func(current []byte) apiserver.Request {
		version := version
		if version == "current" {
			version = gjson.GetBytes(current, "metadata.resourceVersion").Str
		}
		return write(http.MethodPut, leasePath+"?fieldManager="+manager, "application/json", fmt.Sprintf(
			`{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":{"name":"a","namespace":"default",`+
				`"uid":%q,"resourceVersion":%q%s},"spec":{%s,"renewTime":%s}}`,
			gjson.GetBytes(current, "metadata.uid").Str, version, metadata, spec, renewed))
	}
}

func TestRenewalAgreesWithHandler(t *testing.T) {
	b := newBackend(t)
	read := write(http.MethodGet, leasePath, "", "")
	current := func(t *rapid.T, c apiserver.Cluster) []byte {
		response, err := c.Do(read)
		if err != nil {
			t.Fatal(err)
		}
		return response.Body
	}
	shortcuts := 0
	rapid.Check(t, func(t *rapid.T) {
		fast, _ := b.Open()
		slow, _ := b.Open()
		for range 10 {
			update := drawRenewal(t)
			quick, thorough := update(current(t, fast)), update(current(t, slow))
			thorough.Admit = allow

			target, info, _ := quick.Describe()
			trial := &cluster{data: fast.(*cluster).data.fork()}
			if _, err := trial.renew(quick, target.Query(), info); err == nil {
				shortcuts++
			}
			got := []result{send(t, fast, quick), send(t, fast, read)}
			if diff := cmp.Diff([]result{send(t, slow, thorough), send(t, slow, read)}, got); diff != "" {
				t.Fatalf("%s %s (-handler +shortcut):\n%s", quick.URI, quick.Body, diff)
			}
		}
	})
	if shortcuts == 0 {
		t.Error("no renewal took the shortcut")
	}
}
