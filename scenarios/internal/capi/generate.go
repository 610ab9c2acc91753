//go:build ignore

// This program writes zz_generated.crds.jsonl from Cluster API's Go types. Set
// CONTROLLER_GEN to the path of a controller-gen binary to save building one.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

var kinds = []string{
	"Cluster", "ClusterClass", "Machine", "MachineDeployment", "MachineDrainRule", "MachineHealthCheck", "MachinePool", "MachineSet",
	"KubeadmConfig", "KubeadmConfigTemplate", "KubeadmControlPlane", "KubeadmControlPlaneTemplate",
	"ExtensionConfig", // which the reconciler of classes watches
}

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	command := []string{"go", "run", "sigs.k8s.io/controller-tools/cmd/controller-gen@v0.21.0"}
	if path := os.Getenv("CONTROLLER_GEN"); path != "" {
		command = []string{path}
	}
	// Only the storage version: no conversion webhook runs.
	command = append(command, "crd:maxDescLen=0", "output:stdout",
		"paths=sigs.k8s.io/cluster-api/api/core/v1beta2",
		"paths=sigs.k8s.io/cluster-api/api/runtime/v1beta2",
		"paths=sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2",
		"paths=sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2")
	generator := exec.Command(command[0], command[1:]...)
	generator.Stderr = os.Stderr
	documents, err := generator.Output()
	if err != nil {
		return fmt.Errorf("controller-gen: %w", err)
	}

	var lines bytes.Buffer
	for document := range bytes.SplitSeq(documents, []byte("\n---\n")) {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(document, &crd); err != nil {
			return err
		}
		if !slices.Contains(kinds, crd.Spec.Names.Kind) {
			continue
		}
		crd.Labels = map[string]string{"clusterctl.cluster.x-k8s.io": ""} // a move skips unlabelled kinds
		if strings.HasPrefix(crd.Spec.Names.Kind, "Kubeadm") {
			crd.Labels["cluster.x-k8s.io/v1beta2"] = "v1beta2" // the contract that the kind follows
		}
		if err := json.NewEncoder(&lines).Encode(crd); err != nil {
			return err
		}
	}
	return os.WriteFile("zz_generated.crds.jsonl", lines.Bytes(), 0o644)
}
