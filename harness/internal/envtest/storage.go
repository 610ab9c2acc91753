package envtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// serversOwn lists the keys that kube-apiserver keeps for itself, by prefix.
var serversOwn = []string{
	"/registry/apiextensions.k8s.io/",
	"/registry/apiregistration.k8s.io/",
	"/registry/configmaps/kube-system/extension-apiserver-authentication",
	"/registry/configmaps/kube-system/kube-apiserver-",
	"/registry/flowschemas/",
	"/registry/leases/kube-system/apiserver-",
	"/registry/peerserverleases/",
	"/registry/prioritylevelconfigurations/",
	"/registry/servicecidrs/",
}

// storage puts a server's etcd back as it once was. Going behind the API server
// skips finalizers and namespace termination, for which envtest has no controllers.
type storage struct {
	url     *url.URL
	client  *http.Client
	initial map[string]entry
}

// entry is a key in etcd's JSON API.
type entry struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value,omitempty"`
	Revision string `json:"mod_revision,omitempty"`
}

type keyRange struct {
	Key      []byte `json:"key"`
	End      []byte `json:"range_end,omitempty"`
	KeysOnly bool   `json:"keys_only"`
}

type operation struct {
	Put    *entry `json:"request_put,omitempty"`
	Delete *entry `json:"request_delete_range,omitempty"`
}

type transaction struct {
	Operations []operation `json:"success"`
}

// maxOperations is etcd's default --max-txn-ops.
const maxOperations = 128

func newStorage(etcd *url.URL) *storage {
	return &storage{url: etcd, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}}
}

// remember notes the state that restore returns to.
func (s *storage) remember() (err error) {
	s.initial, err = s.list(false)
	return err
}

func (s *storage) remove(key string) error {
	_, err := callEtcd(s, "txn", transaction{[]operation{{Delete: &entry{Key: []byte(key)}}}})
	return err
}

func (s *storage) list(keysOnly bool) (map[string]entry, error) {
	found, err := callEtcd(s, "range", keyRange{Key: []byte("/registry/"), End: []byte("/registry0"), KeysOnly: keysOnly})
	entries := map[string]entry{}
	for _, e := range found {
		key := string(e.Key)
		if !slices.ContainsFunc(serversOwn, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			entries[key] = e
		}
	}
	return entries, err
}

func (s *storage) restore() error {
	current, err := s.list(true)
	if err != nil {
		return err
	}
	var operations []operation
	for key, now := range current {
		if _, kept := s.initial[key]; !kept {
			operations = append(operations, operation{Delete: &entry{Key: now.Key}})
		}
	}
	for key, was := range s.initial {
		if current[key].Revision != was.Revision {
			operations = append(operations, operation{Put: &entry{Key: was.Key, Value: was.Value}})
		}
	}
	for batch := range slices.Chunk(operations, maxOperations) {
		if _, err := callEtcd(s, "txn", transaction{batch}); err != nil {
			return err
		}
	}
	return nil
}

// callEtcd returns the keys in the reply, if there are any.
func callEtcd[Request keyRange | transaction](s *storage, method string, request Request) ([]entry, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	response, err := s.client.Post(s.url.JoinPath("v3/kv", method).String(), "application/json", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	var reply struct {
		Kvs     []entry
		Message string
	}
	err = json.NewDecoder(response.Body).Decode(&reply)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("etcd %s: %s: %s", method, response.Status, reply.Message)
	}
	return reply.Kvs, err
}
