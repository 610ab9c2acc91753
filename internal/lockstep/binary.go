package lockstep

import (
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/lockstep/wire"
)

// Check refuses a file that is not a program which this simulator can run. It
// only reads the file: an ordinary controller, once started, could reach real Azure.
func Check(file string) error {
	const cure = "make one with `sim build -o FILE PACKAGE`"
	info, err := buildinfo.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return input.FileError(file, err)
	} else if err != nil {
		return input.Errorf(file, 0, "this is not a Go program; %s", cure)
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	_, protocol, built := strings.Cut(settings["-tags"], protocolTag)
	platform, here := settings["GOOS"]+"/"+settings["GOARCH"], runtime.GOOS+"/"+runtime.GOARCH
	switch {
	case !built:
		return input.Errorf(file, 0, "this is an ordinary binary, which would run on the real clock and network; %s", cure)
	case protocol != wire.Version:
		return input.Errorf(file, 0, "this program speaks protocol %s, and this sim %s; build it again", protocol, wire.Version)
	case platform != here:
		return input.Errorf(file, 0, "this program was built for %s, and this is %s", platform, here)
	}
	return nil
}

// Fingerprint tells one build of a program from another.
func Fingerprint(file string) (string, error) {
	opened, err := os.Open(file)
	if err != nil {
		return "", input.FileError(file, err)
	}
	defer opened.Close() //nolint:errcheck // it was only read
	sum := sha256.New()
	if _, err := io.Copy(sum, opened); err != nil {
		return "", input.FileError(file, err)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8]), nil
}
