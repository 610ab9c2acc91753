//go:build programs

package acceptance

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// habits starts the operator of that name on a ConfigMap, beside a CRD that has one version and a webhook to convert it.
func habits(t *testing.T, configMap, lines string) string {
	t.Helper()
	return write(t, "habits.txtar", fmt.Sprintf(`world bare
apply all.yaml
program habits %s
%s
-- all.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: %s}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: other}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: habits}}}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: one}
`, absolute(t, "testdata/older/habits"), lines, configMap))
}

func TestEveryHabitRunsAndReplays(t *testing.T) {
	g, script := NewWithT(t), habits(t, "shop", `await azure resourceGroups count=4
advance 1s
expect arm GET resourceGroups/shop-default status=404 caller=habits count=1
expect arm GET resourceGroups/shop-cloned status=404 caller=habits count=1
restart habits
advance 10s
expect arm PUT resourceGroups count=8`)
	g.Expect(verdicts(t, ".", script, 20)).To(passes)
	story := sim(t, ".", "run", script, "--logs").exits(t, 0)
	g.Expect(story).To(And(ContainSubstring("through ctrl.Log"), ContainSubstring("through klog at level 2")))
}

func TestPanicsBreakTheRunWithTheirStacks(t *testing.T) {
	for configMap, want := range map[string]string{
		"panic-in-reconcile": `(?s)\(seed 1\): no-panic.*habits panicked: in a reconcile.*main\.\S*makeGroups`,
		"panic-in-goroutine": `(?s)\(seed 1\): no-panic.*habits panicked: in a goroutine.*main\.useClientGo`,
	} {
		NewWithT(t).Expect(sim(t, ".", "run", "-q", habits(t, configMap, "advance 1m")).exits(t, 1)).To(MatchRegexp(want))
	}
}

func TestEveryLoginWorks(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	NewWithT(t).Expect(errors.Join(certificateErr, keyErr)).To(Succeed())

	script := write(t, "logins.txtar", fmt.Sprintf(`world bare
program secret %[1]s
program certificate %[1]s AZURE_CLIENT_CERTIFICATE_PATH=/etc/login.pem /etc/login.pem=login.pem
program workload %[1]s AZURE_FEDERATED_TOKEN_FILE=/var/run/secrets/azure/tokens/azure-identity-token
program managed %[1]s AZURE_CLIENT_SECRET=
advance 3h
expect azure resourceGroups count=8
expect arm PUT resourceGroups status=2* count=16
expect arm status=401 count=0
expect arm POST login caller=managed count=0
stop
-- login.pem --
%s%s`, absolute(t, "testdata/older/logins"),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	NewWithT(t).Expect(verdicts(t, ".", script, *runs)).To(passes)
}

func TestOtherToolchainsAndPlatforms(t *testing.T) {
	const trial = "./harness/testdata/trial"
	g, program := NewWithT(t), filepath.Join(t.TempDir(), "trial")
	script := write(t, "races.txtar", `world bare
program trial `+program+` -- races
advance 20m
expect kube list namespace count=60
stop`)

	// The go command downloads this one into its module cache, where it allows no overlay.
	command(t, root, "env", "GOTOOLCHAIN=go1.27.3", *simPath, "build", "-o", program, trial).exits(t, 0)
	g.Expect(command(t, root, "go", "version", program).exits(t, 0)).To(ContainSubstring("go1.27.3"))
	g.Expect(verdicts(t, root, script, 10)).To(passes)

	command(t, root, "env", "GOOS=darwin", "GOARCH=arm64", *simPath, "build", "-o", program, trial).exits(t, 0)
	g.Expect(command(t, root, "go", "version", "-m", program).exits(t, 0)).To(ContainSubstring("GOOS=darwin"))
}
