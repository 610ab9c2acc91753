package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/trace"
)

// conversionTimeout is that of kube-apiserver's webhook clients.
const conversionTimeout = 30 * time.Second

// convert returns a document, which may be nil, in an API version. Without a
// conversion webhook, versions differ in name only. The caller holds no lock.
func (c *Cluster) convert(d *apiserver.Definition, about target, document []byte, apiVersion string) ([]byte, error) {
	switch {
	case document == nil || gjson.GetBytes(document, "apiVersion").Str == apiVersion:
		return document, nil
	case !d.Converts():
		return setString(document, "apiVersion", apiVersion), nil
	}
	converted, err := c.askConverter(d, about, document, apiVersion)
	if err != nil {
		return nil, conversionError(document, err)
	}
	return withMetadataOf(document, converted), nil
}

func conversionError(document []byte, cause error) error {
	from := schema.FromAPIVersionAndKind(gjson.GetBytes(document, "apiVersion").Str, gjson.GetBytes(document, "kind").Str)
	return fmt.Errorf("conversion webhook for %v failed: %w", from, cause)
}

// askConverter calls the conversion webhook of a CRD.
func (c *Cluster) askConverter(d *apiserver.Definition, about target, document []byte, apiVersion string) (converted []byte, err error) {
	settings := d.CRD.Spec.Conversion.Webhook
	// The two versions of a review have the same fields.
	sent := apiextensionsv1.ConversionReview{Request: &apiextensionsv1.ConversionRequest{
		UID: uuid.NewUUID(), DesiredAPIVersion: apiVersion, Objects: []runtime.RawExtension{{Raw: document}},
	}}
	sent.APIVersion, sent.Kind = apiextensionsv1.GroupName+"/"+reviewVersion(settings.ConversionReviewVersions), "ConversionReview"
	call := webhookCall{timeout: conversionTimeout, about: about, review: encode(sent)}
	if s := settings.ClientConfig.Service; s != nil {
		call.url = serviceURL(s.Namespace, s.Name, *s.Port, s.Path)
	} else {
		call.url = ptr.Deref(settings.ClientConfig.URL, "")
	}
	call.read = func(answer []byte) (outcome, detail string, err error) {
		converted, err = readConversion(sent.Request, answer)
		return "converted", "to " + apiVersion, err
	}
	err = c.call(call)
	return converted, err
}

// readConversion returns the one object in a webhook's answer.
func readConversion(asked *apiextensionsv1.ConversionRequest, answer []byte) ([]byte, error) {
	var review apiextensionsv1.ConversionReview
	err := json.Unmarshal(answer, &review)
	switch response := review.Response; {
	case err != nil:
		return nil, err
	case response == nil:
		return nil, errors.New("no response provided")
	case response.UID != asked.UID:
		return nil, fmt.Errorf("expected response.uid=%q, got %q", asked.UID, response.UID)
	case response.Result.Status != metav1.StatusSuccess:
		return nil, errors.New(cmp.Or(response.Result.Message, "response.result.status is not Success"))
	case len(response.ConvertedObjects) != 1:
		return nil, fmt.Errorf("returned %d objects, expected 1", len(response.ConvertedObjects))
	}
	original, converted := asked.Objects[0].Raw, review.Response.ConvertedObjects[0].Raw
	if got := gjson.GetBytes(converted, "apiVersion").Str; got != asked.DesiredAPIVersion {
		return nil, fmt.Errorf("invalid groupVersion (expected %v, received %v)", asked.DesiredAPIVersion, got)
	}
	for _, fixed := range []string{"kind", "metadata.name", "metadata.namespace", "metadata.uid"} {
		if was, is := gjson.GetBytes(original, fixed).Str, gjson.GetBytes(converted, fixed).Str; was != is {
			return nil, fmt.Errorf("must have the same %s: %v != %v", fixed, was, is)
		}
	}
	return converted, nil
}

// withMetadataOf undoes a conversion's changes to metadata, other than to labels
// and annotations. Its sjson calls fail only on a bad path.
func withMetadataOf(original, converted []byte) []byte {
	metadata := []byte(cmp.Or(gjson.GetBytes(original, "metadata").Raw, "{}"))
	for _, free := range []string{"labels", "annotations"} {
		if value := gjson.GetBytes(converted, "metadata."+free); value.IsObject() {
			metadata, _ = sjson.SetRawBytes(metadata, free, []byte(value.Raw))
		} else {
			metadata, _ = sjson.DeleteBytes(metadata, free)
		}
	}
	converted, _ = sjson.SetRawBytes(converted, "metadata", metadata)
	return converted
}

// A serverConversion serves the conversions that the server needs for one request.
type serverConversion struct {
	cluster    *Cluster
	definition *apiserver.Definition
	about      target
	// changes are those that the request had made by its last conversion, and seen
	// is the object as it was then.
	changes []trace.Change
	seen    *object
}

func (c *Cluster) newConversion(q *request) *serverConversion {
	return &serverConversion{cluster: c, definition: c.store.Definitions()[q.resource.GroupResource()], about: q.whole()}
}

// convert is called with the cluster's writing held, and lets it go meanwhile.
func (s *serverConversion) convert(document []byte, apiVersion string) ([]byte, error) {
	c, about := s.cluster, s.about
	if about.name == "" { // one of a collection
		about = about.of(document)
	}
	// A reply is converted after its write is stored, and others must not miss that write meanwhile.
	changes, err := c.readBack(about)
	if err != nil {
		return nil, err
	}
	s.changes, s.seen = append(s.changes, changes...), c.get(about)
	shown := c.preview(about, document)
	c.writing.Unlock()
	defer c.writing.Lock()
	converted, err := c.askConverter(s.definition, about, shown, apiVersion)
	if err != nil {
		return nil, err
	}
	return withMetadataOf(document, converted), nil
}

// source returns the version of the object that an answer was made from. It is
// the current one, unless another write came while the answer was being converted.
func (s *serverConversion) source(answer reply, current *object) *object {
	if s.seen != nil && s.seen.stamps.actualVersion == gjson.GetBytes(answer.body, "metadata.resourceVersion").Str {
		return s.seen
	}
	return current
}

// readStored is [Cluster.readBack] for a kind with a conversion webhook. The mirror
// holds such objects as they are stored, so that it never needs the webhook.
func (c *Cluster) readStored(d *apiserver.Definition, t target) (_ []trace.Change, err error) {
	var document []byte
	c.server.executor.Outside(func(func(func())) { document, err = c.store.Stored(t.resource.GroupResource(), t.namespace, t.name) })
	if err == nil && document != nil {
		t.resource.Version = versionOf(document)
		document, err = applySchema(d, document, defaulting.Default)
	}
	if err != nil {
		return nil, fmt.Errorf("reading back %s: %w", t.object(), err)
	}
	return c.adopt(t, document), nil
}

func versionOf(document []byte) string { return path.Base(gjson.GetBytes(document, "apiVersion").Str) }

// applySchema returns a document as a step of decoding, such as defaulting, leaves it.
func applySchema(d *apiserver.Definition, document []byte, step func(any, *structuralschema.Structural)) ([]byte, error) {
	structural, err := d.Schema(versionOf(document))
	if err != nil || structural == nil {
		return document, err
	}
	var object map[string]any
	if err := utiljson.Unmarshal(document, &object); err != nil {
		return nil, err
	}
	step(object, structural)
	return json.Marshal(object)
}

// served returns t in a version that can be asked for, which the stored one may not be.
func (c *Cluster) served(t target) target {
	if d := c.store.Definitions()[t.resource.GroupResource()]; d != nil && !d.Serves(t.resource.Version) {
		for _, version := range d.CRD.Spec.Versions {
			if version.Served {
				t.resource.Version = version.Name
			}
		}
	}
	return t
}
