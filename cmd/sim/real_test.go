package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/internal/input"
)

// In these tests "real" Azure is always sim serve, on loopback.

const testSubscription = "11111111-2222-3333-4444-555555555555"

// hurried shortens the controllers' waits to match a faster Azure.
var hurried = []string{
	"--set", "debouncing-timer=200ms", "--set", "api-call-timeout=200ms", "--set", "reconciler-requeue=500ms", "--set", "aso-requeue=500ms",
	"--set", "pool-requeue=1s", "--set", "aso-poll=500ms", "--set", "quiet=2s",
}

type standIn struct {
	t       *testing.T
	envFile string
	env     map[string]string
	client  *http.Client
}

func startStandIn(t *testing.T, speed string) *standIn {
	t.Helper()
	s := &standIn{t: t, envFile: filepath.Join(t.TempDir(), "fake.env")}
	server := simCommand(t, "serve", "--speed", speed, "--env-file", s.envFile)
	server.Cancel = func() error { return server.Process.Signal(os.Interrupt) }
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(time.Minute); s.env == nil; time.Sleep(20 * time.Millisecond) {
		if data, err := os.ReadFile(s.envFile); err == nil {
			s.env, _ = input.ParseEnv(s.envFile, data, nil)
		} else if time.Now().After(deadline) {
			t.Fatal("sim serve wrote no env file")
		}
	}
	for _, name := range []string{"SIM_ARM_URL", "AZURE_RESOURCE_MANAGER_ENDPOINT", "AZURE_AUTHORITY_HOST"} {
		if !strings.HasPrefix(s.env[name], "https://127.0.0.1:") || s.env["AZURE_CLIENT_SECRET"] == "" {
			t.Fatalf("%s is %q, or there is no secret: refusing to go on", name, s.env[name])
		}
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(load(t, s.env["SIM_CA_FILE"])))
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return s
}

func (s *standIn) request(method, path, body string) gjson.Result {
	s.t.Helper()
	request, _ := http.NewRequestWithContext(s.t.Context(), method, s.env["SIM_ARM_URL"]+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+s.env["SIM_TOKEN"])
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, _ := io.ReadAll(response.Body)
	if response.StatusCode >= 300 {
		s.t.Fatalf("%s %s: %s %s", method, path, response.Status, reply)
	}
	return gjson.ParseBytes(reply)
}

func (s *standIn) addGroup(name, tags string) {
	s.t.Helper()
	s.request("PUT", "/subscriptions/"+testSubscription+"/resourceGroups/"+name+"?api-version=2021-04-01",
		`{"location":"eastus","tags":`+tags+`}`)
}

func (s *standIn) wantGroups(want ...string) {
	s.t.Helper()
	var got []string
	for _, name := range s.request("GET",
		"/subscriptions/"+testSubscription+"/resourceGroups?api-version=2021-04-01", "").Get("value.#.name").Array() {
		got = append(got, name.Str)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.t.Errorf("the subscription has the groups %q; want %q", got, want)
	}
}

func (s *standIn) run(args ...string) []string {
	return slices.Concat([]string{
		"run", "--azure", "real", "--env-file", s.envFile, "--subscription", testSubscription, "--location", "westeurope",
	}, hurried, args)
}

func (s *standIn) cleanup(args ...string) []string {
	return append([]string{"cleanup", "--env-file", s.envFile, "--subscription", testSubscription}, args...)
}

// lingering creates a group, says so, and then stays.
const lingering = "apply cluster.yaml\nawait arm PUT virtualNetworks\nadvance 5m\nstop\n"

// startLingering returns once the run has resources in Azure. Wait gives the rest of its output.
func (s *standIn) startLingering() (command *exec.Cmd, wait func() result) {
	s.t.Helper()
	command = simCommand(s.t, s.run(save(s.t, "lingering.txtar", lingering), "--yes")...)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		s.t.Fatal(err)
	}
	wait = func() result {
		rest, _ := io.ReadAll(stdout)
		_ = command.Wait()
		return result{command.ProcessState.ExitCode(), string(rest), stderr.String()}
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.Contains(lines.Text(), "> advance 5m") {
			return command, wait
		}
	}
	s.t.Fatalf("the run ended early: %+v", wait())
	return nil, nil
}

func TestRealRunResumesAfterACrashAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := startStandIn(t, "8")
	s.addGroup("demo", `{}`) // someone else's, with the name that the scenario uses
	trace, html := filepath.Join(t.TempDir(), "t.jsonl"), filepath.Join(t.TempDir(), "t.html")
	r := sim(t, s.run("crash-during-create", "--yes", "--logs", "-q", "--trace", trace, "--html", html)...).want(t, exitPassed,
		"resources that cost money, in westeurope", "demo-azsim-", "3 at once", "1 virtualMachineScaleSets", "PASS crash-during-create")
	s.wantGroups("demo")

	for name, text := range map[string]string{"output": r.stdout + r.stderr, "trace": load(t, trace), "timeline": load(t, html)} {
		if strings.Contains(text, s.env["AZURE_CLIENT_SECRET"]) || strings.Contains(text, "eyJhbGci") {
			t.Errorf("the %s holds the secret or a token", name)
		}
	}
	// What Azure would insist on, though the fake may not.
	for _, kind := range []string{"virtualMachines", "virtualMachineScaleSets"} {
		put := gjson.Get(load(t, trace), fmt.Sprintf(`..#(verb=="PUT")#|#(object%%"*/Microsoft.Compute/%s/*").request`, kind))
		if put.Get("location").Str != "westeurope" || !strings.Contains(put.Raw, `"imageReference":{"`) ||
			!strings.Contains(put.Raw, `"keyData":"ssh-`) {
			t.Errorf("the PUT of %s lacks the location, an image or an SSH key: %s", kind, put.Raw)
		}
	}
}

func TestRealSendsNothingUnlessAskedAndConfirmed(t *testing.T) {
	t.Parallel()
	s := startStandIn(t, "100")
	path := save(t, "brief.txtar", brief)
	sim(t, "run", path, "--env-file", s.envFile, "--yes").want(t, exitPassed, "virtual time")
	sim(t, "run", path, "--env-file", s.envFile, "--yes", "--azure", "real").want(t, exitBadInput, "needs --subscription and --location")

	piped := simCommand(t, s.run(path)...)
	piped.Stdin = strings.NewReader("yes\n")
	finish(t, piped).want(t, exitBadInput, "1 virtualNetworks", "nothing was created", "--yes")

	sim(t, s.run(defaultScenario, "--yes", "--max-instances", "4")...).want(t, exitBadInput, "5 virtual machines", "is 4")
	evicting := save(t, "evicting.txtar", "apply cluster.yaml\noutside evict virtualMachines\n")
	sim(t, s.run(evicting, "--yes")...).want(t, exitPassed, "SKIP evicting", "evicting.txtar:2: outside evict")

	if log := s.request("GET", "/_sim/requests", ""); strings.Contains(log.Raw, `"method"`) {
		t.Errorf("requests were sent: %s", log.Raw)
	}
}

func TestRealStopsBeforeCreatingAnything(t *testing.T) {
	t.Parallel()
	s := startStandIn(t, "100")
	const wrong = "not-the-secret-at-all"
	r := sim(t, s.run(save(t, "brief.txtar", brief), "--yes", "--env-file", save(t, "wrong.env", "AZURE_CLIENT_SECRET="+wrong))...).
		want(t, exitEnvironment, "cannot log in", "AADSTS7000215")
	if strings.Contains(r.stdout+r.stderr, wrong) {
		t.Error("the secret was printed")
	}

	identity := "/subscriptions/" + testSubscription +
		"/resourceGroups/shared/providers/Microsoft.ManagedIdentity/userAssignedIdentities/nodes"
	manifest := strings.Replace(clusterManifest(t), "      vmSize:",
		"      identity: UserAssigned\n      userAssignedIdentities: [{providerID: 'azure://"+identity+"'}]\n      vmSize:", 1)
	sim(t, s.run(save(t, "m.yaml", manifest), "--yes")...).want(t, exitBadInput, identity+", which does not exist")

	if log := s.request("GET", "/_sim/requests", ""); strings.Contains(log.Raw, `"PUT"`) ||
		!strings.Contains(log.Raw, "userAssignedIdentities") {
		t.Errorf("want a read of the identity, and no write: %s", log.Raw)
	}
}

func TestRealCleansUpAfterFailureTimeLimitAndInterrupt(t *testing.T) {
	t.Parallel()
	s := startStandIn(t, "100")
	sim(t, s.run(save(t, "f.txtar", "apply cluster.yaml\nawait arm PUT virtualNetworks\nexpect ready\n"), "--yes")...).want(t,
		exitFailed, "expectation", "is gone")
	sim(t, s.run(save(t, "l.txtar", lingering), "--yes", "--max-time", "2s")...).want(t, exitFailed, "time-limit")
	command, wait := s.startLingering()
	_ = command.Process.Signal(os.Interrupt)
	wait().want(t, exitInterrupted, "is gone")
	s.wantGroups()
}

func TestRealSeesChildrenAndEndsAtAPermanentRefusal(t *testing.T) {
	t.Parallel()
	s := startStandIn(t, "100")
	s.request("POST", "/_sim/faults", `{"effect":"refuse","method":"PUT","type":"loadBalancers","code":"RequestDisallowedByPolicy"}`)
	const script = "apply cluster.yaml\nawait azure virtualNetworks/*/subnets count=2\nawait ready\n"
	sim(t, s.run(save(t, "r.txtar", script), "--yes")...).
		want(t, exitFailed, "> await ready", "refused 5 times in a row with 403 RequestDisallowedByPolicy", "is gone")
	s.wantGroups()
}

func TestCleanupDeletesOnlyWhatAKilledRunLeft(t *testing.T) {
	t.Parallel()
	s := startStandIn(t, "100")
	s.addGroup("copied-tags", `{"azsim-run":"abcdefgh","azsim-expires":"2001-01-01T00:00:00Z"}`)
	s.addGroup("untagged-azsim-abcdefgh", `{}`)
	command, wait := s.startLingering()
	sim(t, s.cleanup("--yes")...).want(t, exitPassed, "in use by process", "Nothing to delete")

	_ = command.Process.Kill()
	wait()
	sim(t, s.cleanup()...).want(t, exitBadInput, "demo-azsim-", "its process has ended", "nothing was deleted")
	sim(t, s.cleanup("--yes")...).want(t, exitPassed, "is gone")
	s.wantGroups("copied-tags", "untagged-azsim-abcdefgh")
}
