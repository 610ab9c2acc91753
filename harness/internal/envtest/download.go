package envtest

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/internal/output"
)

const (
	// downloadedRelease is that of the embedded server.
	downloadedRelease = "1.36"
	// downloadIndex is the list that setup-envtest reads.
	downloadIndex   = "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml"
	downloadTimeout = 15 * time.Minute
)

// archive is an entry of the index.
type archive struct {
	SHA512 string `json:"hash"`
	URL    string `json:"selfLink"`
}

func (f finder) download(scratch string) (string, error) {
	report(f.progress, "downloading etcd and kube-apiserver %s, once", downloadedRelease)
	ctx, cancel := context.WithTimeout(context.Background(), downloadTimeout)
	defer cancel()
	index, err := fetch(ctx, http.DefaultClient, http.MethodGet, cmp.Or(f.index, downloadIndex), "")
	if err != nil {
		return "", err
	}
	chosen, err := newestArchive(index)
	if err != nil {
		return "", err
	}
	data, err := fetch(ctx, http.DefaultClient, http.MethodGet, chosen.URL, "")
	if err != nil {
		return "", err
	}
	if sum := sha512.Sum512(data); hex.EncodeToString(sum[:]) != chosen.SHA512 {
		return "", fmt.Errorf("%s does not have the checksum that the index gives", chosen.URL)
	}
	return scratch, unpack(data, scratch)
}

// newestArchive chooses the last patch of downloadedRelease for this machine.
func newestArchive(data []byte) (chosen archive, err error) {
	var index struct {
		Releases map[string]map[string]archive `json:"releases"`
	}
	if err := yaml.Unmarshal(data, &index); err != nil {
		return chosen, fmt.Errorf("the index of downloads: %w", err)
	}
	var newest *version.Version
	for name, archives := range index.Releases {
		release, err := version.ParseSemantic(name)
		native, ok := archives[fmt.Sprintf("envtest-%s-%s-%s.tar.gz", name, runtime.GOOS, runtime.GOARCH)]
		wanted := err == nil && ok && release.PreRelease() == "" && strings.HasPrefix(name, "v"+downloadedRelease+".")
		if wanted && (newest == nil || release.GreaterThan(newest)) {
			newest, chosen = release, native
		}
	}
	if newest == nil {
		return chosen, fmt.Errorf("the index has no %s for %s/%s", downloadedRelease, runtime.GOOS, runtime.GOARCH)
	}
	return chosen, nil
}

// unpack writes the two programs of an archive into folder.
func unpack(data []byte, folder string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if name := path.Base(header.Name); name == etcdBinary || name == serverBinary {
			if err := output.Write(filepath.Join(folder, name), 0o755, func(w io.Writer) error {
				_, err := io.Copy(w, files)
				return err
			}); err != nil {
				return err
			}
		}
	}
}
