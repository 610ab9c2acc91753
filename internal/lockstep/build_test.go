package lockstep

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/azsim/azsim/internal/input"
)

// module writes a module of its own, with one file.
func module(t *testing.T, source string) (folder string) {
	t.Helper()
	folder = t.TempDir()
	for name, text := range map[string]string{"go.mod": "module example.com/mine\n\ngo 1.22\n", "main.go": source} {
		NewWithT(t).Expect(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)).To(Succeed())
	}
	return folder
}

const hello = "//go:build mine\n\npackage main\n\nimport \"os\"\n\nfunc main() { os.Exit(0) }\n"

func TestBuildLeavesTheModuleAloneAndDependsOnNoFolder(t *testing.T) {
	g := NewWithT(t)
	var fingerprints []string
	for range 2 {
		folder, file := module(t, hello), filepath.Join(t.TempDir(), "program")
		g.Expect(Build{Package: ".", Dir: folder, Flags: []string{"-tags", "mine"}}.To(t.Context(), file)).To(Succeed())
		g.Expect(Check(file)).To(Succeed())
		g.Expect(os.ReadDir(folder)).To(HaveLen(2))
		g.Expect(os.ReadFile(filepath.Join(folder, "go.mod"))).To(HaveSuffix("go 1.22\n"))
		fingerprint, err := Fingerprint(file)
		g.Expect(err).NotTo(HaveOccurred())
		fingerprints = append(fingerprints, fingerprint)
	}
	g.Expect(fingerprints[0]).To(Equal(fingerprints[1]))
}

func TestBuildSaysWhatIsWrong(t *testing.T) {
	for want, build := range map[string]Build{
		"main.go:3:15: undefined: absent": {Package: ".", Dir: module(t, "package main\n\nfunc main() { absent() }\n")},
		" is not one main package":        {Package: ".", Dir: module(t, "package library\n")},
		"not found":                       {Package: "./absent", Dir: module(t, hello)},
		"cannot be built with -race":      {Package: ".", Dir: module(t, hello), Flags: []string{"-race"}},
	} {
		err := build.To(t.Context(), filepath.Join(t.TempDir(), "program"))
		NewWithT(t).Expect(err).To(And(MatchError(ContainSubstring(want)), Satisfy(input.IsError)))
	}
}

func TestCheckRefusesAnotherProtocol(t *testing.T) {
	file := filepath.Join(t.TempDir(), "program")
	command := exec.Command("go", "build", "-tags=mine,"+protocolTag+"0", "-o", file)
	command.Dir = module(t, hello)
	NewWithT(t).Expect(command.Run()).To(Succeed())
	NewWithT(t).Expect(Check(file)).To(MatchError(ContainSubstring("speaks protocol 0")))
}

func TestToolchains(t *testing.T) {
	for want, toolchain := range map[string]toolchain{
		"":                                {Version: "go1.27.3 X:jsonv2", OS: "darwin", Arch: "arm64"},
		"go1.25.9 is not supported":       {Version: "go1.25.9", OS: "linux", Arch: "amd64"},
		"go1.28rc1 is not supported":      {Version: "go1.28rc1", OS: "linux", Arch: "amd64"},
		"cannot be built for windows/386": {Version: "go1.26.8", OS: "windows", Arch: "386"},
	} {
		if err := toolchain.check(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v; want %q", toolchain, err, want)
		}
	}
}

func TestOverlayKeepsLineNumbers(t *testing.T) {
	g := NewWithT(t)
	toolchain, err := Build{}.toolchain(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	files, err := derive(filepath.Join(toolchain.Root, "src"))
	g.Expect(err).NotTo(HaveOccurred())
	for _, e := range edits {
		original, err := os.ReadFile(filepath.Join(toolchain.Root, "src", e.file))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(strings.Count(files[e.file], "\n")).To(Equal(strings.Count(string(original), "\n")), e.file)
	}
}
