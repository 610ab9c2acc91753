package capi

import (
	"bytes"
	_ "embed" // for the CRDs
	"encoding/json"
	"errors"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

//go:generate go run generate.go

// crdLines holds one CRD per line. JSON, unlike YAML, parses in milliseconds.
//
//go:embed zz_generated.crds.jsonl
var crdLines []byte

// CRDs returns the definitions of the Cluster API kinds that the simulator
// serves, in their storage version only.
func CRDs() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for line := range bytes.Lines(crdLines) {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := json.Unmarshal(line, crd); err != nil {
			return nil, fmt.Errorf("reading Cluster API's CRDs: %w", err)
		}
		crds = append(crds, crd)
	}
	return crds, nil
}

// AddToScheme registers Cluster API's kinds, kubeadm's, and the built-in kinds
// that their controllers use.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(
		clientgoscheme.AddToScheme(scheme),
		apiextensionsv1.AddToScheme(scheme),
		clusterv1.AddToScheme(scheme),
		bootstrapv1.AddToScheme(scheme),
		controlplanev1.AddToScheme(scheme),
	)
}
