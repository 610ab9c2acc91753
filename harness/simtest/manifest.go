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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
		before := len(crds)
		err := readObjects(path, func(head metav1.TypeMeta, document []byte) error {
			if head.Kind != "CustomResourceDefinition" {
				return nil
			}
			if want := apiextensionsv1.SchemeGroupVersion.String(); head.APIVersion != want {
				return fmt.Errorf("apiVersion %s is not supported; want %s", head.APIVersion, want)
			}
			crds = append(crds, &apiextensionsv1.CustomResourceDefinition{})
			return json.Unmarshal(document, crds[len(crds)-1])
		})
		if err == nil && len(crds) == before {
			err = fmt.Errorf("%s holds no CustomResourceDefinition", path)
		}
		if err != nil {
			t.Fatalf("reading CRDs: %v", err)
		}
	}
	return crds
}

// Manifest reads the objects in a YAML or JSON file, or in the files directly
// inside a folder, for [harness.World.Install].
func Manifest(t T, path string) (objects []*unstructured.Unstructured) {
	t.Helper()
	err := readObjects(path, func(_ metav1.TypeMeta, document []byte) error {
		objects = append(objects, &unstructured.Unstructured{})
		return objects[len(objects)-1].UnmarshalJSON(document)
	})
	if err == nil && len(objects) == 0 {
		err = fmt.Errorf("%s holds no object", path)
	}
	if err != nil {
		t.Fatalf("reading a manifest: %v", err)
	}
	return objects
}

// A visitor is given one object as JSON.
type visitor func(head metav1.TypeMeta, document []byte) error

func readObjects(path string, visit visitor) error {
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
			return err
		}
		documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data))
		for number := 1; !errors.Is(err, io.EOF); number++ {
			var document runtime.RawExtension
			if err = documents.Decode(&document); err == nil {
				err = visit.document(document.Raw)
			}
			if err != nil && !errors.Is(err, io.EOF) {
				return fmt.Errorf("%s, document %d: %w", file, number, err)
			}
		}
	}
	return nil
}

// document visits the objects of one JSON document, which may be empty or a list.
func (visit visitor) document(document []byte) error {
	if !bytes.HasPrefix(document, []byte("{")) {
		return nil
	}
	var head struct {
		metav1.TypeMeta
		Items []runtime.RawExtension `json:"items"`
	}
	err := json.Unmarshal(document, &head)
	if err == nil && head.Items == nil {
		return visit(head.TypeMeta, document)
	}
	for i := 0; i < len(head.Items) && err == nil; i++ {
		err = visit.document(head.Items[i].Raw)
	}
	return err
}
