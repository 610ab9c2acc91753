package embedded

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"

	"github.com/tidwall/gjson"
	"go.etcd.io/etcd/api/v3/mvccpb"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/utils/lru"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// A crdWrite is the result of a successful write of a CRD. Decoding and validating
// a large one takes a tenth of a second, and every run makes the same writes, so
// the results are remembered. They can be reused because no two clusters ever
// compare their UIDs or timestamps.
type crdWrite struct {
	value      []byte
	definition *definition
	response   apiserver.Response
}

// knownWrites holds each *crdWrite by a hash of its request and of the CRD that it met.
var knownWrites = lru.New(cachedDefinitions)

// writeDefinition serves a write of CRDs, and then serves what they define.
func (c *cluster) writeDefinition(in apiserver.Request, info *request.RequestInfo,
	handle func(apiserver.Request) (apiserver.Response, error),
) (apiserver.Response, error) {
	name := cmp.Or(info.Name, gjson.GetBytes(in.Body, "metadata.name").Str)
	key := apiserver.StorageKey(apiserver.CRDs, "", name)
	before := cmp.Or(c.data.get(key), &mvccpb.KeyValue{})
	reusable, hash := in.Admit == nil && in.Method != http.MethodDelete, hashWrite(in, before)
	if known, found := knownWrites.Get(hash); found && reusable {
		if write := known.(*crdWrite); nameInUse(c.Definitions(), write.definition.CRD) == "" {
			return c.repeat(write, key, before)
		}
	}

	response, err := handle(in)
	if err != nil {
		return response, err
	}
	if info.Verb == "deletecollection" {
		for name := range c.custom.Load().byName {
			if c.data.get(apiserver.StorageKey(apiserver.CRDs, "", name)) == nil {
				c.setDefinition(name, nil)
			}
		}
		return response, nil
	}
	after := c.data.get(key)
	if after == nil {
		c.setDefinition(name, nil)
		return response, nil
	}
	if response.Status >= http.StatusMultipleChoices {
		return response, nil
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := runtime.DecodeInto(kindOf(crd).storageCodec(), after.Value, crd); err != nil {
		return response, err
	}
	d := define(crd)
	c.setDefinition(name, d)
	if reusable {
		knownWrites.Add(hash, &crdWrite{value: after.Value, definition: d, response: response})
	}
	return response, nil
}

func hashWrite(in apiserver.Request, before *mvccpb.KeyValue) (sum [sha256.Size]byte) {
	var revision int64
	if bytes.Contains(in.Body, []byte("resourceVersion")) { // it may be a precondition
		revision = before.ModRevision
	}
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, in.Method, in.URI, in.Accept, in.ContentType, in.UserAgent, revision, len(in.Body))
	hash.Write(in.Body)
	hash.Write(before.Value)
	return [sha256.Size]byte(hash.Sum(nil))
}

// repeat does to this cluster what a write did to an earlier one.
func (c *cluster) repeat(write *crdWrite, key string, before *mvccpb.KeyValue) (response apiserver.Response, err error) {
	revision := before.ModRevision
	if !bytes.Equal(write.value, before.Value) {
		put, err := c.data.put(key, write.value, revision)
		if err != nil || !put.Succeeded {
			return response, cmp.Or(err, fmt.Errorf("%s was written twice at once", key))
		}
		revision = put.Revision
	}
	c.setDefinition(write.definition.CRD.Name, write.definition)
	response = write.response
	response.Body, err = withRevision(response.Body, revision)
	return response, err
}

// setDefinition changes what the cluster serves. Nil removes a CRD.
func (c *cluster) setDefinition(name string, d *definition) {
	for {
		old := c.custom.Load()
		if old.byName[name] == d {
			return
		}
		byName := maps.Clone(old.byName)
		if byName[name] = d; d == nil {
			delete(byName, name)
		}
		if c.custom.CompareAndSwap(old, newCustomResources(byName)) {
			c.decoded.Clear() // they were defaulted by the old schema
			return
		}
	}
}
