package serve

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/output"
)

// WriteEnvFile writes [Server.Environment] to a file that lasts only as long as the server,
// since its presence tells clients that the server is ready. It refuses a file that is
// the user's, or that of a server which is still running, with an *input.Error.
func (s *Server) WriteEnvFile(path string) error {
	if output.Occupied(path) {
		data, _ := os.ReadFile(path) // one that cannot be read is not a server's
		// Every other command reads the file of this flag, so the slip is easily made.
		if !bytes.HasPrefix(data, []byte("export SIM_ARM_URL=")) {
			return input.Errorf(path, 0, "sim serve writes its --env-file, and did not write this one; name another")
		}
		if other, _ := input.ParseEnv(path, data, nil); isServing(other["SIM_ARM_URL"], other["SIM_CA_FILE"]) {
			return input.Errorf(path, 0, "the server at %s is using this file; stop it, or name another", other["SIM_ARM_URL"])
		}
	}
	// A link, such as /dev/stdout, is not the server's to remove.
	info, err := os.Lstat(path)
	if absent := errors.Is(err, fs.ErrNotExist); absent || err == nil && info.Mode().IsRegular() {
		s.envFile = path
		s.startSweeper()
		if absent {
			return s.createEnvFile()
		}
	}
	return output.WriteFile(path, s.Environment(), 0o600)
}

// createEnvFile lets only one of two servers that start together have the file.
func (s *Server) createEnvFile() error {
	if err := output.Check(s.envFile); err != nil {
		return err
	}
	whole := s.envFile + "." + filepath.Base(s.folder())
	if err := output.WriteFile(whole, s.Environment(), 0o600); err != nil {
		return err
	}
	defer func() { _ = os.Remove(whole) }() // a rename leaves nothing to remove
	switch err := os.Link(whole, s.envFile); {
	case errors.Is(err, fs.ErrExist):
		return input.Errorf(s.envFile, 0, "another server has just taken this file; name another")
	case err != nil: // the file system has no links
		return os.Rename(whole, s.envFile)
	}
	return nil
}

// isServing reports whether the server that an env file describes still answers. Its
// authority is its own, so another that has come to have its port does not count.
func isServing(address, caFile string) bool {
	authority, _ := os.ReadFile(caFile)
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authority) {
		return false
	}
	connection, err := tls.DialWithDialer(&net.Dialer{Timeout: 5 * time.Second}, "tcp", strings.TrimPrefix(address, "https://"),
		&tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12})
	if err != nil {
		return errors.Is(err, os.ErrDeadlineExceeded) || os.IsTimeout(err) // it listens, and is busy or stopped
	}
	_ = connection.Close() // nothing was sent
	return true
}

// sweep waits for its input to end, and removes the env file $1, if that still has the
// name $3 of the server's folder in it, and the folder $2.
const sweep = `read -r _; if grep -qF -e "$3" -- "$1"; then rm -f -- "$1"; fi; rm -rf -- "$2"`

// startSweeper starts a shell that removes the server's files if this process is killed.
// Without a shell they stay, until the next server takes the env file over.
func (s *Server) startSweeper() {
	sweeper := exec.Command("sh", "-c", sweep, "sweep", s.envFile, s.folder(), filepath.Base(s.folder()))
	detach(sweeper)
	alive, err := sweeper.StdinPipe()
	if err != nil || sweeper.Start() != nil {
		return
	}
	s.stopSweeper = func() {
		_, _ = alive.Close(), sweeper.Wait() // its work has been done already
	}
}

// removeEnvFile leaves a file that someone else has written since.
func (s *Server) removeEnvFile() error {
	if data, _ := os.ReadFile(s.envFile); bytes.Equal(data, s.Environment()) {
		return os.Remove(s.envFile)
	}
	return nil
}
