package operator_test

// These tests do what docs/go-library.md tells its reader to do.

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func shell(t *testing.T, folder, command string) (string, error) {
	t.Helper()
	sh := exec.Command("sh", "-c", command)
	sh.Dir = folder
	sh.Env = append(sh.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -vet=off -ldflags=-w", "GOWORK=off")
	output, err := sh.CombinedOutput()
	t.Logf("$ %s\n%s", command, output)
	return string(output), err
}

func TestTheRaceIsFoundShrunkAndReplayed(t *testing.T) {
	g := NewWithT(t)
	found, err := shell(t, ".", "go test -tags=racy -run=TestNothingLeaks")
	g.Expect(err).To(HaveOccurred())
	g.Expect(found).To(ContainSubstring(": nothing-leaks, after "))
	g.Expect(strings.Count(found, "with fault: ")).To(BeNumerically("<=", 2), "the faults were not shrunk")

	replay := regexp.MustCompile(`replay: (.*)`).FindStringSubmatch(found)
	g.Expect(replay).NotTo(BeNil())
	replayed, err := shell(t, "../..", replay[1])
	g.Expect(err).To(HaveOccurred())
	g.Expect(replayed).To(ContainSubstring(regexp.MustCompile(`seed \d+, digest \w+\n`).FindString(found) + " "))
}

func read(g Gomega, path string) string {
	data, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// listing returns a page's first block of code in a language after a heading.
func listing(g Gomega, page, heading, language string) string {
	_, text, _ := strings.Cut(read(g, "../../docs/"+page), heading+"\n")
	_, text, _ = strings.Cut(text, "```"+language+"\n")
	text, _, found := strings.Cut(text, "```")
	g.Expect(found).To(BeTrue(), "no listing under %s", heading)
	return text
}

// newModule returns the folder of a module, outside the repository, with one test.
func newModule(t *testing.T, test string) string {
	g, module := NewWithT(t), t.TempDir()
	root, err := filepath.Abs("../..")
	g.Expect(err).NotTo(HaveOccurred())
	// These requirements stand in for `go mod tidy`, which would need the network.
	requirements := strings.Replace(read(g, "../../go.mod"), "module github.com/azsim/azsim", "module example.com/mine", 1) +
		"require github.com/azsim/azsim v0.0.0\nreplace github.com/azsim/azsim => " + strconv.Quote(root) + "\n"
	for name, content := range map[string]string{"go.mod": requirements, "go.sum": read(g, "../../go.sum"), "mine_test.go": test} {
		g.Expect(os.WriteFile(filepath.Join(module, name), []byte(content), 0o600)).To(Succeed())
	}
	return module
}

func TestTheGuidesFirstTestPassesInAModuleOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	test := listing(g, "go-library.md", "## A first test", "go")
	g.Expect(strings.Count(test, "\n")).To(BeNumerically("<=", 40))
	module := newModule(t, test)
	g.Expect(os.CopyFS(filepath.Join(module, "crd"), os.DirFS("crd"))).To(Succeed())

	g.Expect(shell(t, module, "go test -v")).To(ContainSubstring("--- PASS: TestOperator"))
	g.Expect(shell(t, module, "go list -test -deps | grep -e azsim -e cluster-api")).To(And(
		ContainSubstring("azsim/harness"), Not(MatchRegexp(`cluster-api|azsim/controllers|azsim/scenarios`))))
}

func TestTheGuidesScriptsPassInAModuleOfTheirOwn(t *testing.T) {
	g := NewWithT(t)
	test := listing(g, "go-library.md", "## Scripts", "go")
	g.Expect(strings.Count(test, "\n")).To(BeNumerically("<=", 30))
	module := newModule(t, test)
	g.Expect(os.Mkdir(filepath.Join(module, "testdata"), 0o700)).To(Succeed())
	script := listing(g, "go-library.md", "## Scripts", "text")
	g.Expect(os.WriteFile(filepath.Join(module, "testdata", "up.txtar"), []byte(script), 0o600)).To(Succeed())

	g.Expect(shell(t, module, "go test -v")).To(And(ContainSubstring("--- PASS: TestScripts/up"), ContainSubstring("3 runs passed")))
	g.Expect(read(g, filepath.Join(module, "out", "TestScripts-up.html"))).To(ContainSubstring("resourceGroups/demo"))
}

func TestTheGuidesResourceTypeFailsInAModuleOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	module := newModule(t, `package mine

import (
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/azsim/azsim/fakearm"
)

func TestType(t *testing.T) { synctest.Test(t, createCache) }

func createCache(t *testing.T) {
	`+listing(g, "resource-types.md", "# Adding a resource type", "go")+`
	if err != nil {
		t.Fatal(err)
	}
	token, _ := azure.Credential("me").GetToken(t.Context(), policy.TokenRequestOptions{})
	group := "/subscriptions/" + fakearm.Subscription + "/resourceGroups/shop"
	for _, id := range []string{group, group + "/providers/Microsoft.Cache/redis/carts"} {
		request := httptest.NewRequest("PUT", id+"?api-version=2024-11-01", strings.NewReader("{\"location\": \"eastus\"}"))
		request.Header.Set("Authorization", "Bearer "+token.Token)
		azure.ServeHTTP(httptest.NewRecorder(), request)
	}
	time.Sleep(time.Hour)
	t.Log(fault.Hits(), azure.Resources()[1].ProvisioningState)
}
`)
	g.Expect(shell(t, module, "go test -v")).To(ContainSubstring(": 1 Failed"))
}
