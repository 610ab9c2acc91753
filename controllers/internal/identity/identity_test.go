package identity

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
)

func TestAllowedNamespaces(t *testing.T) {
	reader := fake.NewClientBuilder().WithObjects(&corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: "dev", Labels: map[string]string{"team": "blue"}},
	}).Build()
	team := func(name string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"team": name}}
	}
	for _, test := range []struct {
		name    string
		allowed *infrav1.AllowedNamespaces
		want    bool
	}{
		{"absent", nil, false},
		{"empty", &infrav1.AllowedNamespaces{}, true},
		{"listed", &infrav1.AllowedNamespaces{List: []string{"dev"}, Selector: team("red")}, true},
		{"not listed", &infrav1.AllowedNamespaces{List: []string{"prod"}}, false},
		{"selected", &infrav1.AllowedNamespaces{List: []string{"prod"}, Selector: team("blue")}, true},
		{"not selected", &infrav1.AllowedNamespaces{Selector: team("red")}, false},
		{"empty selector", &infrav1.AllowedNamespaces{Selector: &metav1.LabelSelector{}}, false},
	} {
		if got, err := allows(t.Context(), reader, test.allowed, "dev"); got != test.want || err != nil {
			t.Errorf("%s: got %t, %v; want %t", test.name, got, err, test.want)
		}
	}
}
