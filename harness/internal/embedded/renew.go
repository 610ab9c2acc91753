package embedded

// A leader renews its Lease every two seconds, which is most of what a quiet controller
// writes. TestRenewalAgreesWithHandler holds this shortcut to the real handler's bytes.

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strconv"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	strictjson "sigs.k8s.io/json"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

var (
	leases     = coordinationv1.Resource("leases")
	leaseCodec = sync.OnceValue(func() runtime.Codec { return kindOf(&coordinationv1.Lease{}).storageCodec() })
)

// renew serves an update in which a Lease's only manager changes nothing but its renewTime.
func (c *cluster) renew(in apiserver.Request, query url.Values, info *request.RequestInfo) (apiserver.Response, error) {
	key := storageKey(info)
	entry := c.data.get(key)
	manager, plain := managerOf(in, query)
	if entry == nil || !plain || in.ContentType != runtime.ContentTypeJSON || info.Subresource != "" {
		return apiserver.Response{}, errNotPlain
	}
	var lease, sent coordinationv1.Lease
	complaints, err := strictjson.UnmarshalStrict(in.Body, &sent)
	if err != nil || len(complaints) > 0 || runtime.DecodeInto(leaseCodec(), entry.Value, &lease) != nil {
		return apiserver.Response{}, errNotPlain
	}
	lease.SetGroupVersionKind(coordinationv1.SchemeGroupVersion.WithKind("Lease"))
	lease.ResourceVersion = strconv.FormatInt(entry.ModRevision, 10)
	if !isRenewal(lease, sent, manager) {
		return apiserver.Response{}, errNotPlain
	}

	lease.ResourceVersion, lease.Spec.RenewTime, lease.ManagedFields[0].Time = "", sent.Spec.RenewTime, new(metav1.Now())
	value, err := runtime.Encode(leaseCodec(), &lease)
	if err != nil {
		return apiserver.Response{}, err
	}
	put, err := c.data.put(key, value, entry.ModRevision)
	if err != nil || !put.Succeeded {
		return apiserver.Response{}, errNotPlain
	}
	lease.ResourceVersion = strconv.FormatInt(put.Revision, 10)
	body, _ := json.Marshal(&lease) // an API type always encodes
	return success(append(body, '\n')), nil
}

func isRenewal(stored, sent coordinationv1.Lease, manager string) bool {
	if len(stored.ManagedFields) != 1 || sent.ManagedFields != nil || sent.Spec.RenewTime == nil ||
		sent.Spec.RenewTime.Equal(stored.Spec.RenewTime) {
		return false
	}
	owner := stored.ManagedFields[0]
	// The server ignores the time of creation that it is sent.
	sent.Spec.RenewTime, sent.CreationTimestamp, stored.ManagedFields = stored.Spec.RenewTime, stored.CreationTimestamp, nil
	return owner.Manager == manager && owner.Operation == metav1.ManagedFieldsOperationUpdate && stored.Spec.RenewTime != nil &&
		bytes.Contains(owner.FieldsV1.GetRawBytes(), []byte(`"f:renewTime"`)) && equality.Semantic.DeepEqual(stored, sent)
}
