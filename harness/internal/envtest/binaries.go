package envtest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	etcdBinary   = "etcd"
	serverBinary = "kube-apiserver"

	// oldestRelease is the first in which webhooks' match conditions are stable.
	oldestRelease = "1.30"
)

// finder looks for the folder that holds etcd and kube-apiserver.
type finder struct {
	progress io.Writer
	index    string // the URL of the list of downloads; empty means envtest's own
}

// find tries KUBEBUILDER_ASSETS, the user's cache, conda-forge and envtest's
// download, in that order.
func (f finder) find() (string, error) {
	if folder := os.Getenv("KUBEBUILDER_ASSETS"); folder != "" {
		// Whoever names a folder wants those binaries and no others.
		if err := checkBinaries(folder); err != nil {
			return "", fmt.Errorf("KUBEBUILDER_ASSETS: %w; install etcd and kube-apiserver there, or unset it to have them fetched", err)
		}
		return filepath.Abs(folder)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", notFound(err)
	}
	cache = filepath.Join(cache, "azsim", "envtest")
	if folder := cached(cache); folder != "" {
		return folder, nil
	}
	var failures []error
	for _, source := range []struct {
		name  string
		fetch func(scratch string) (binaries string, err error)
	}{{"conda-forge", f.installFromConda}, {"download", f.download}} {
		folder, err := fetchInto(filepath.Join(cache, source.name), source.fetch)
		if err == nil {
			return folder, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", source.name, err))
	}
	return "", notFound(append([]error{fmt.Errorf("none in %s", cache)}, failures...)...)
}

func notFound(causes ...error) error {
	return fmt.Errorf(`envtest needs etcd and kube-apiserver %s or later, and KUBEBUILDER_ASSETS is not set:
%w
Install micromamba and try again, or install both programs and set KUBEBUILDER_ASSETS to their folder:
	export KUBEBUILDER_ASSETS=$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@latest use -p path)
The embedded API server needs neither`, oldestRelease, errors.Join(causes...))
}

func checkBinaries(folder string) error {
	for _, name := range []string{etcdBinary, serverBinary} {
		path, err := filepath.Abs(filepath.Join(folder, name))
		if err == nil {
			_, err = exec.LookPath(path)
		}
		if err != nil {
			return fmt.Errorf("%s has no program %s", folder, name)
		}
	}
	return nil
}

// cached returns a folder that was fetched earlier, or else the newest one that
// setup-envtest has, or else "".
func cached(cache string) string {
	sources, _ := os.ReadDir(cache) // a missing cache is an empty one
	for _, source := range sources {
		if folder := filepath.Join(cache, source.Name()); checkBinaries(folder) == nil {
			return folder
		}
	}
	home, err := os.UserHomeDir()
	switch data := os.Getenv("XDG_DATA_HOME"); {
	case err == nil && runtime.GOOS == "darwin":
		return newestRelease(filepath.Join(home, "Library/Application Support/io.kubebuilder.envtest/k8s"))
	case err == nil || data != "":
		return newestRelease(filepath.Join(cmp.Or(data, filepath.Join(home, ".local/share")), "kubebuilder-envtest/k8s"))
	default:
		return ""
	}
}

// newestRelease chooses among folders named like 1.36.0-linux-amd64.
func newestRelease(store string) (folder string) {
	newest := version.MustParseGeneric(oldestRelease)
	entries, _ := os.ReadDir(store) // a missing store is an empty one
	for _, entry := range entries {
		name, native := strings.CutSuffix(entry.Name(), "-"+runtime.GOOS+"-"+runtime.GOARCH)
		release, err := version.ParseGeneric(name)
		if candidate := filepath.Join(store, entry.Name()); native && err == nil &&
			release.AtLeast(newest) && checkBinaries(candidate) == nil {
			newest, folder = release, candidate
		}
	}
	return folder
}

// fetchInto fills folder in one step, so that neither an interrupted fetch nor
// two at once leave half a program there.
func fetchInto(folder string, install func(scratch string) (string, error)) (string, error) {
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(folder), ".fetching-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // leftovers only take up room
	fetched, err := install(scratch)
	if err != nil {
		return "", err
	}
	ready := filepath.Join(scratch, "ready")
	err = errors.Join(checkBinaries(fetched), os.Mkdir(ready, 0o755))
	for _, name := range []string{etcdBinary, serverBinary} {
		if err == nil {
			err = os.Rename(filepath.Join(fetched, name), filepath.Join(ready, name))
		}
	}
	if err == nil && checkBinaries(folder) != nil {
		if err = os.Rename(ready, folder); err != nil && checkBinaries(folder) != nil { // the remains of an older fetch
			err = errors.Join(os.RemoveAll(folder), os.Rename(ready, folder))
		}
	}
	if checkBinaries(folder) == nil {
		return folder, nil
	}
	return "", err
}

func (f finder) installFromConda(scratch string) (string, error) {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return "", errors.New("micromamba is not on PATH")
	}
	report(f.progress, "installing etcd and kube-apiserver from conda-forge, once")
	prefix := filepath.Join(scratch, "prefix")
	output, err := exec.Command(micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server>="+oldestRelease, "etcd").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("micromamba: %w: %s", err, strings.TrimSpace(string(output)))
	}
	return filepath.Join(prefix, "bin"), nil
}
