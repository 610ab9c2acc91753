package gateway

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
)

// protobufCodec knows the kinds that clients send as protobuf.
var protobufCodec = sync.OnceValue(func() runtime.Codec {
	kinds := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(kinds), apiextensionsv1.AddToScheme(kinds)))
	return protobuf.NewSerializer(kinds, kinds)
})

var protobufHeader = http.Header{"Content-Type": {runtime.ContentTypeProtobuf}}

func (q *request) setProtobufBody(body []byte) error {
	object, gvk, err := protobufCodec().Decode(body, nil, nil)
	if err != nil {
		return err
	}
	object.GetObjectKind().SetGroupVersionKind(*gvk)
	q.contentType, q.body, q.sent = runtime.ContentTypeJSON, encode(object), object
	return nil
}

// echoed returns an answer as protobuf if it is the object that q sent as protobuf, with a new
// version. A leader gets that every two seconds, and reads it several times as fast as JSON.
// Other answers stay JSON, since converting them would cost more than their reader saves.
func (q *request) echoed(answer reply) reply {
	object, isObject := q.sent.(metav1.Object)
	if !isObject || !answer.succeeded() || !strings.HasPrefix(q.accept, runtime.ContentTypeProtobuf) {
		return answer
	}
	const path = "metadata.resourceVersion"
	version := gjson.GetBytes(answer.body, path).Str
	if !bytes.Equal(answer.body, setString(q.body, path, version)) {
		return answer
	}
	object.SetResourceVersion(version)
	if body, err := runtime.Encode(protobufCodec(), q.sent); err == nil {
		answer.header, answer.body = protobufHeader, body
	}
	return answer
}
