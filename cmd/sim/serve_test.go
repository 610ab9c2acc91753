package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/output"
)

func TestServeRefusesBadFlags(t *testing.T) {
	for cause, args := range map[string][]string{
		"choose one of wall, manual": {"--clock", "sundial"},
		"--speed must be above 0":    {"--speed", "NaN"},
		"want HOST:PORT":             {"--listen", "8443"},
		"--page-size must be":        {"--page-size", "0"},
		"goes after --":              {"az"},
		"after -- is missing":        {"--"},
		"executable file not found":  {"--", "no-such-program"},
	} {
		sim(t, append([]string{"serve"}, args...)...).want(t, exitBadInput, cause)
	}
}

func TestServeReportsAFailedEnvironment(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	sim(t, "serve", "--listen", taken.Addr().String()).want(t, exitEnvironment, taken.Addr().String())
	sim(t, "serve", "--env-file", t.TempDir()).want(t, exitEnvironment, "cannot write")
}

func TestServeKeepsTheUsersEnvFileAndRemovesItsOwn(t *testing.T) {
	path := save(t, "values.env", "CLUSTER=blue\n")
	sim(t, "serve", "--env-file", path).want(t, exitBadInput, "did not write this one")
	link := beside(path, "link.env")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	sim(t, "serve", "--env-file", link).want(t, exitBadInput, "did not write this one")
	if got := load(t, path); got != "CLUSTER=blue\n" {
		t.Errorf("the file now holds %q", got)
	}

	path = save(t, "sim.env", "export SIM_ARM_URL='https://127.0.0.1:1'\n") // from a server that was killed
	stopped, stop := context.WithCancel(t.Context())
	stop()
	var stderr strings.Builder
	execute(stopped, []string{"serve", "--env-file", path}, strings.NewReader(""), io.Discard, &stderr)
	if _, err := os.Stat(path); err == nil || !strings.Contains(stderr.String(), "Serving") {
		t.Errorf("the file outlives the server, or there was none: %v %s", err, &stderr)
	}
}

func TestServeRefusesTheEnvFileOfARunningServerAndLosesItWhenKilled(t *testing.T) {
	path := save(t, "sim.env", "")
	first := simCommand(t, "serve", "--env-file", path)
	stderr, _ := first.StderrPipe()
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(stderr).ReadString('\n') // it says that it is serving
	written := load(t, path)
	sim(t, "serve", "--env-file", path).want(t, exitBadInput, "is using this file")
	if load(t, path) != written {
		t.Error("the second server changed the file")
	}

	_, _ = first.Process.Kill(), first.Wait()
	env, _ := input.ParseEnv(path, []byte(written), nil)
	deadline := time.Now().Add(time.Minute)
	for ; output.Occupied(path) || output.Occupied(env["SIM_CA_FILE"]); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the files outlive a killed server")
		}
	}
}

func TestServeRunsACommandWithItsOwnEnvironmentAndStatus(t *testing.T) {
	const script = `echo "[$ARM_ENVIRONMENT$AZURE_CLIENT_CERTIFICATE_PATH] $AZURE_LOCATION $NO_PROXY"
		read -r line; echo "$line"; test -s "$SSL_CERT_FILE" && test -s "$AZURE_CONFIG_DIR/azureProfile.json" && exit 7`
	command := simCommand(t, "serve", "--", "/bin/sh", "-c", script)
	command.Env = append(os.Environ(),
		"PATH=", "ARM_ENVIRONMENT=public", "AZURE_CLIENT_CERTIFICATE_PATH=mine", "AZURE_LOCATION=here", "NO_PROXY=*")
	command.Stdin = strings.NewReader("typed\n")
	if r := finish(t, command).want(t, 7, "[] here localhost,", "typed"); r.stderr != "" || strings.Contains(r.stdout, "export") {
		t.Errorf("sim added to the command's output: %+v", r)
	}
}

func TestServeCleansUpWhenInterrupted(t *testing.T) {
	server := simCommand(t, "serve")
	stdout, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	var caFile string
	for lines := bufio.NewScanner(stdout); caFile == "" && lines.Scan(); {
		if value, ok := strings.CutPrefix(lines.Text(), "export SIM_CA_FILE="); ok {
			caFile = strings.Trim(value, "'")
		}
	}
	if _, err := os.Stat(caFile); err != nil {
		t.Errorf("no CA file while serving: %v", err)
	}
	if err := server.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := server.Wait(); err != nil {
		t.Errorf("sim serve ended with %v", err)
	}
	if _, err := os.Stat(caFile); err == nil {
		t.Errorf("%s outlives the server", caFile)
	}
}
