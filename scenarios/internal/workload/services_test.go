package workload

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestOnlyAServiceWithALoadBalancerIsASample(t *testing.T) {
	own := &Own{Processes: []string{"ccm"}}
	for name, serviceType := range map[string]string{"web": "LoadBalancer", "webhook": "ClusterIP"} {
		o := &unstructured.Unstructured{}
		text := "{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {type: " + serviceType + ", ports: [{port: 80}]}}"
		if err := yaml.Unmarshal([]byte(text), o); err != nil {
			t.Fatal(err)
		}
		own.Objects = append(own.Objects, o)
	}
	text := strings.Join(slices.Concat(linesOf(t, Options{Own: own})...), "\n")
	for _, want := range []string{"delete Service/web\n", "delete Service/web-copy\n", `"externalTrafficPolicy":"Local"`} {
		if !strings.Contains(text, want) {
			t.Errorf("no seed has %q", want)
		}
	}
	if strings.Contains(text, "Service/webhook") {
		t.Error("a seed acts on a Service that asks nothing of Azure")
	}
}
