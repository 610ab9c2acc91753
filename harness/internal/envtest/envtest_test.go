//go:build unix

package envtest

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	platform = runtime.GOOS + "-" + runtime.GOARCH
	program  = "#!/bin/sh\n"
)

func init() { ctrllog.SetLogger(logr.Discard()) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func install(t *testing.T, folder, script string, names ...string) {
	t.Helper()
	must(t, os.MkdirAll(folder, 0o755))
	for _, name := range names {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(script), 0o755))
	}
}

// serveDownloads stands in for envtest's index and its one archive.
func serveDownloads(t *testing.T) *httptest.Server {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range []string{etcdBinary, serverBinary} {
		must(t, files.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(program))}))
		_, err := io.WriteString(files, program)
		must(t, err)
	}
	must(t, errors.Join(files.Close(), zipped.Close()))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/archive" {
			_, _ = w.Write(archive.Bytes())
			return
		}
		_, _ = fmt.Fprintf(w, `releases: {v%[1]s.0: {envtest-v%[1]s.0-%[2]s.tar.gz: {hash: "%[3]x", selfLink: "http://%[4]s/archive"}}}`,
			downloadedRelease, platform, sha512.Sum512(archive.Bytes()), r.Host)
	}))
	t.Cleanup(server.Close)
	return server
}

func TestBinariesAreFoundInOrder(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "PATH"} {
		t.Setenv(name, home)
	}
	t.Setenv("KUBEBUILDER_ASSETS", "")
	cache, err := os.UserCacheDir()
	must(t, err)
	cache = filepath.Join(cache, "azsim", "envtest")
	downloads := serveDownloads(t)
	f := finder{progress: io.Discard, index: downloads.URL}
	expect := func(why, want string) {
		t.Helper()
		if got, err := f.find(); got != want || err != nil {
			t.Fatalf("%s: find() = %q, %v; want %q", why, got, err, want)
		}
	}
	expectError := func(wants ...string) {
		t.Helper()
		_, err := f.find()
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("error = %v; want it to say %q", err, want)
			}
		}
	}

	expect("with nothing else", filepath.Join(cache, "download"))
	downloads.Close()
	expect("the second time", filepath.Join(cache, "download"))

	must(t, os.RemoveAll(cache))
	expectError("micromamba is not on PATH", "download:", "KUBEBUILDER_ASSETS=")
	install(t, home, program+"echo no such package; exit 1", "micromamba")
	expectError("no such package")

	install(t, home, program+`PATH=/bin:/usr/bin; mkdir -p "$5/bin" && cd "$5/bin" && touch etcd kube-apiserver && chmod +x *`,
		"micromamba")
	expect("with micromamba", filepath.Join(cache, "conda-forge"))

	assets := filepath.Join(home, "assets")
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	install(t, assets, program, etcdBinary)
	expectError("KUBEBUILDER_ASSETS", "has no program kube-apiserver")
	install(t, assets, program, serverBinary)
	expect("with KUBEBUILDER_ASSETS", assets)
}

func TestNewestUsableReleaseIsChosen(t *testing.T) {
	store := t.TempDir()
	for _, name := range []string{"1.9.0-" + platform, "1.31.0-" + platform, "1.34.1-" + platform, "1.36.0-plan9-mips"} {
		install(t, filepath.Join(store, name), program, etcdBinary, serverBinary)
	}
	install(t, filepath.Join(store, "1.35.0-"+platform), program, etcdBinary)
	if got, want := newestRelease(store), filepath.Join(store, "1.34.1-"+platform); got != want {
		t.Errorf("newestRelease() = %q; want %q", got, want)
	}
}

func TestFailedStartShowsTheOutputAndLeavesNothing(t *testing.T) {
	assets, temporary := t.TempDir(), t.TempDir()
	install(t, assets, program+"echo disk on fire; exit 1", etcdBinary, serverBinary)
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	t.Setenv("TMPDIR", temporary)
	if _, err := New(nil, nil); err == nil || !strings.Contains(err.Error(), "disk on fire") {
		t.Errorf("error = %v; want etcd's output", err)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// SIGKILL leaves the command no chance to clean up, so it stands for Ctrl-C too.
func TestNothingOutlivesAKilledCommand(t *testing.T) {
	if os.Getenv("AZSIM_TEST_VICTIM") != "" {
		b, err := New(nil, os.Stderr)
		must(t, err)
		s := b.(*backend).started[0]
		fmt.Println(s.etcd.Host, strings.TrimPrefix(s.url, "https://"))
		_, _ = io.Copy(io.Discard, os.Stdin) // until killed
		must(t, b.Close())
		return
	}
	temporary := filepath.Join(t.TempDir(), "it's a folder")
	must(t, os.Mkdir(temporary, 0o755))
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env, victim.Stderr = append(os.Environ(), "AZSIM_TEST_VICTIM=1", "TMPDIR="+temporary), t.Output()
	_, err := victim.StdinPipe()
	must(t, err)
	output, err := victim.StdoutPipe()
	must(t, err)
	must(t, victim.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	addresses := strings.Fields(line)
	up := len(addresses) == 2 && listening(addresses[0]) && listening(addresses[1])
	must(t, victim.Process.Signal(syscall.SIGKILL))
	_ = victim.Wait() // it reports the signal
	if !up {
		t.Fatalf("the servers did not start: %s", line)
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, retry(ctx, func() error {
		if left, _ := os.ReadDir(temporary); len(left) > 0 || listening(addresses[0]) || listening(addresses[1]) {
			return fmt.Errorf("files %v or the servers at %v outlive the command", left, addresses)
		}
		return nil
	}))
}

func listening(address string) bool {
	connection, err := net.Dial("tcp", address)
	return err == nil && connection.Close() == nil
}
