package shell

import (
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/output"
	"github.com/azsim/azsim/internal/script"
)

// endpoint is the HTTPS listener for kubectl. It lives outside the simulation
// and outlasts undo; its requests wait until the shell is at the prompt.
type endpoint struct {
	server      *http.Server
	url, token  string
	certificate []byte
	calls       chan *call
	folder      string // holds the kubeconfig, unless the user names a file
	applied     int    // objects that kubectl has sent
}

// kubeconfig carries out the shell's command of that name.
func (s *shell) kubeconfig(path string) (err error) {
	var workloads []string
	for _, cluster := range s.session.Clusters()[1:] {
		workloads = append(workloads, cluster.Name())
	}
	s.session.World().Outside(func() {
		if s.kubectl == nil {
			if s.kubectl, err = listen(); err != nil {
				return
			}
		}
		path, err = s.kubectl.writeConfig(path, workloads)
	})
	if err == nil {
		s.printf("export KUBECONFIG=%s\n", script.Quote(path))
	}
	return err
}

// listen serves TLS because kubectl sends no token without it.
func listen() (*endpoint, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12})
	if err != nil {
		return nil, err
	}
	e := &endpoint{url: "https://" + listener.Addr().String(), token: rand.Text(), certificate: certificate, calls: make(chan *call)}
	e.server = &http.Server{Handler: e, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = e.server.Serve(listener) }() // it returns only when closed
	return e, nil
}

// simContext is the kubeconfig's name for the management cluster in use. It also names the
// user of every context.
const simContext = "sim"

func (e *endpoint) writeConfig(path string, workloads []string) (_ string, err error) {
	if path == "" && e.folder == "" {
		if e.folder, err = os.MkdirTemp("", "sim-shell-"); err != nil {
			return "", err
		}
	}
	if path == "" {
		path = filepath.Join(e.folder, "kubeconfig")
	}
	// Naming ~/.kube/config by habit must not cost anyone their real clusters.
	if output.Occupied(path) {
		if old, err := clientcmd.LoadFromFile(path); err != nil || len(old.AuthInfos) != 1 || old.AuthInfos[simContext] == nil {
			return "", input.Errorf(path, 0, "the file exists and sim did not write it; name another")
		}
	}
	config := clientcmdapi.NewConfig()
	config.CurrentContext, config.AuthInfos[simContext] = simContext, &clientcmdapi.AuthInfo{Token: e.token}
	add := func(name, url string) {
		config.Clusters[name] = &clientcmdapi.Cluster{Server: url, CertificateAuthorityData: e.certificate}
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: simContext}
	}
	for _, name := range workloads {
		add(name, e.url+clusterPrefix+name)
	}
	add(simContext, e.url)
	data, err := clientcmd.Write(*config)
	if err != nil {
		return "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return path, output.WriteFile(path, data, 0o600)
}

// ServeHTTP hands a request to the shell, and waits for its answer.
func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := refusal(apierrors.NewUnauthorized("the token is not that of this shell; run kubeconfig again"))
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+e.token)) == 1 {
		answer = e.relay(w, r)
	}
	w.Header().Set("Content-Type", answer.contentType)
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // kubectl may have gone
}

func (e *endpoint) relay(w http.ResponseWriter, r *http.Request) answer {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, input.MaxSize))
	if err != nil {
		return refusal(apierrors.NewBadRequest(err.Error()))
	}
	c := newCall(r, body)
	select {
	case e.calls <- c:
		select {
		case a := <-c.answered:
			return a
		case <-r.Context().Done():
		}
	case <-r.Context().Done():
	}
	return refusal(apierrors.NewServiceUnavailable("the shell did not answer"))
}

// incoming returns nil, which no select chooses, while there is no endpoint.
func (e *endpoint) incoming() <-chan *call {
	if e == nil {
		return nil
	}
	return e.calls
}

func (e *endpoint) close() {
	if e != nil {
		_ = errors.Join(e.server.Close(), os.RemoveAll(e.folder)) // the shell is leaving anyway
	}
}

// answer is the reply to a call.
type answer struct {
	status      int
	contentType string
	body        []byte
}

func refusal(err *apierrors.StatusError) answer {
	status := err.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	body, _ := json.Marshal(status) // a Status always marshals
	return answer{int(status.Code), "application/json", body}
}
