package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"strings"
	"testing"
)

func TestServeRefusesBadFlags(t *testing.T) {
	for cause, args := range map[string][]string{
		"choose one of wall, manual": {"--clock", "sundial"},
		"--speed must be above 0":    {"--speed", "NaN"},
		"want HOST:PORT":             {"--listen", "8443"},
		"--page-size must be":        {"--page-size", "0"},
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
