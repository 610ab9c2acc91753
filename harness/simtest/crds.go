package simtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/azsim/azsim/internal/input"
)

// CRDs reads the CustomResourceDefinitions in YAML or JSON files, and in the
// files directly inside folders. It skips other kinds, and ends t if a path
// holds no CRD at all.
func CRDs(t T, paths ...string) (crds []*apiextensionsv1.CustomResourceDefinition) {
	t.Helper()
	for _, path := range paths {
		found, err := readCRDs(path)
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("%s holds no CustomResourceDefinition", path)
		}
		if err != nil {
			t.Fatalf("reading CRDs: %v", err)
		}
		crds = append(crds, found...)
	}
	return crds
}

func readCRDs(path string) (crds []*apiextensionsv1.CustomResourceDefinition, err error) {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		files = nil
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	for _, file := range files {
		data, err := input.Read(file)
		if err != nil {
			return nil, err
		}
		documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data))
		for number := 1; !errors.Is(err, io.EOF); number++ {
			var document runtime.RawExtension
			if err = documents.Decode(&document); err == nil {
				crds, err = appendCRDs(crds, document.Raw)
			}
			if err != nil && !errors.Is(err, io.EOF) {
				return nil, fmt.Errorf("%s, document %d: %w", file, number, err)
			}
		}
	}
	return crds, nil
}

// appendCRDs adds the CRDs of one JSON document, which may be empty or a list.
func appendCRDs(crds []*apiextensionsv1.CustomResourceDefinition, document []byte) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	if !bytes.HasPrefix(document, []byte("{")) {
		return crds, nil
	}
	var head struct {
		metav1.TypeMeta
		Items []runtime.RawExtension `json:"items"`
	}
	err := json.Unmarshal(document, &head)
	for i := 0; i < len(head.Items) && err == nil; i++ {
		crds, err = appendCRDs(crds, head.Items[i].Raw)
	}
	if err != nil || head.Kind != "CustomResourceDefinition" {
		return crds, err
	}
	if want := apiextensionsv1.SchemeGroupVersion.String(); head.APIVersion != want {
		return nil, fmt.Errorf("apiVersion %s is not supported; want %s", head.APIVersion, want)
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	return append(crds, crd), json.Unmarshal(document, crd)
}
