package controllers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
)

// A field in a schema draws no warning, so a Go field that nothing reads would be dropped in
// silence. This goes by names alone: it misses a field that shares its name with one that is read.
func TestEveryFieldOfASpecIsRead(t *testing.T) {
	read := map[string]bool{}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "zz_") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				read[selector.Sel.Name] = true
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	read["APIVersion"] = true // of identityRef, which has one version
	read["Enabled"] = true    // of oidcIssuerProfile, which is sent whole

	var walk func(path string, of reflect.Type)
	walk = func(path string, of reflect.Type) {
		for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
			of = of.Elem()
		}
		if of.Kind() != reflect.Struct || !strings.Contains(of.PkgPath(), "azsim") {
			return
		}
		for field := range of.Fields() {
			if !field.Anonymous && !read[field.Name] {
				t.Errorf("nothing reads %s.%s", path, field.Name)
			}
			walk(path+"."+field.Name, field.Type)
		}
	}
	scheme := runtime.NewScheme()
	if err := AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	for kind, of := range scheme.KnownTypes(infrav1.GroupVersion) {
		if spec, ok := of.FieldByName("Spec"); ok {
			walk(kind, spec.Type)
		}
	}
}
