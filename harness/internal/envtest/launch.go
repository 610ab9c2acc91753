package envtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

const loopback = "127.0.0.1"

// administrator is the user behind every request.
var administrator = user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup}}

// launch starts the processes and waits until they are healthy.
func (s *server) launch(binaries string) (err error) {
	if s.lifeline, err = newLifeline(s.folder); err != nil {
		return err
	}
	if s.log, err = os.Create(filepath.Join(s.folder, "log")); err != nil {
		return err
	}
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	if err := s.startEtcd(filepath.Join(binaries, etcdBinary), ports[0], ports[1]); err != nil {
		return err
	}
	return s.startAPIServer(filepath.Join(binaries, serverBinary), ports[2])
}

func (s *server) startEtcd(program, port, peerPort string) error {
	s.etcd = &url.URL{Scheme: "http", Host: net.JoinHostPort(loopback, port)}
	name := rand.Text() // tells it from another etcd that took the port
	args := []string{
		"--name=" + name, "--data-dir=" + filepath.Join(s.folder, "data"), "--unsafe-no-fsync",
		"--listen-client-urls=" + s.etcd.String(), "--advertise-client-urls=" + s.etcd.String(),
		"--listen-peer-urls=http://" + net.JoinHostPort(loopback, peerPort),
	}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	return s.start(program, args, func(ctx context.Context) error {
		members, err := fetch(ctx, client, http.MethodPost, s.etcd.JoinPath("v3/cluster/member/list").String(), "{}")
		if err == nil && !bytes.Contains(members, []byte(name)) {
			return errors.New("another etcd has the port")
		}
		return err
	})
}

func (s *server) startAPIServer(program, port string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return err
	}
	s.url = "https://" + net.JoinHostPort(loopback, port)
	s.config = &rest.Config{
		Host: s.url, BearerToken: rand.Text(), TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		QPS: -1, DisableCompression: true, WarningHandler: rest.NoWarnings{},
	}
	if s.client, err = rest.HTTPClientFor(s.config); err != nil {
		return err
	}
	certFile, keyFile, tokenFile := filepath.Join(s.folder, "cert"), filepath.Join(s.folder, "key"), filepath.Join(s.folder, "tokens")
	tokens := fmt.Appendf(nil, "%s,%s,,%s\n", s.config.BearerToken, administrator.Name, administrator.Groups[0])
	if err := errors.Join(
		os.WriteFile(certFile, certificate, 0o600), os.WriteFile(keyFile, key, 0o600), os.WriteFile(tokenFile, tokens, 0o600),
	); err != nil {
		return err
	}
	args := []string{
		"--etcd-servers=" + s.etcd.String(), "--bind-address=" + loopback, "--secure-port=" + port,
		"--advertise-address=" + loopback, // needs no route to the outside
		"--tls-cert-file=" + certFile, "--tls-private-key-file=" + keyFile, "--token-auth-file=" + tokenFile,
		"--service-account-issuer=" + s.url, "--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
		"--authorization-mode=RBAC", "--allow-privileged", "--service-cluster-ip-range=10.0.0.0/16",
		"--watch-cache=false", "--enable-priority-and-fairness=false", "--endpoint-reconciler-type=none", "--etcd-compaction-interval=1m",
		"--event-ttl=8760h", // on wall time, an Event would vanish unseen
		// These read informers, or wait for controllers that are not run.
		"--disable-admission-plugins=DefaultIngressClass,DefaultStorageClass,DefaultTolerationSeconds,LimitRanger," +
			"PodSecurity,Priority,ResourceQuota,RuntimeClass,ServiceAccount,StorageObjectInUseProtection",
	}
	return s.start(program, args, func(ctx context.Context) error {
		_, err := fetch(ctx, s.client, http.MethodGet, s.url+"/healthz", "")
		return err
	})
}

// start runs a program, and waits until it is healthy or has exited.
func (s *server) start(program string, args []string, healthy func(context.Context) error) error {
	command := s.lifeline.command(program, args)
	command.Stdout, command.Stderr = s.log, s.log
	if err := command.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	exited := make(chan struct{})
	s.exits = append(s.exits, exited)
	go func() {
		_ = command.Wait() // the log says more than the status
		cancel()
		close(exited)
	}()
	err := retry(ctx, func() error { return healthy(ctx) })
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return fmt.Errorf("%s exited", filepath.Base(program))
	default:
		return fmt.Errorf("%s is not healthy after %v: %w", filepath.Base(program), startTimeout, err)
	}
}

func freePorts(n int) (ports []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
		if err != nil {
			return nil, err
		}
		defer listener.Close() //nolint:errcheck // it is held only so that the next port is another
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

// fetch returns the body of a reply whose status is 200.
func fetch(ctx context.Context, client *http.Client, method, address, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s", method, address, response.Status)
	}
	return io.ReadAll(response.Body)
}
