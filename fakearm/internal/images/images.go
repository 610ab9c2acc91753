// Package images is the part of Microsoft.Compute that machines boot from: a
// subscription's own images and galleries, and look-ups of published images.
//
// The fake has no catalogue of what is published. As any image boots, so any
// is found, with one version, and is for Windows if its name says so.
package images

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/authorization"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/generic"
)

const (
	namespace     = "Microsoft.Compute/"
	listedVersion = "1.0.0"
	published     = "2000-01-01T00:00:00+00:00"
)

var (
	versionName = regexp.MustCompile(`^\d{1,10}\.\d{1,10}\.\d{1,10}$`)
	windows     = regexp.MustCompile(`(?i)windows|\bwin\b`)
)

// Register adds the types to a cloud.
func Register(c *cloud.Cloud, directory *authorization.Directory) {
	const short = 5 * time.Second
	for _, t := range []generic.Type{
		{Name: "images", Create: short, Update: short, Delete: short, Defaults: doc.Must(`{"properties":{"hyperVGeneration":"V1"}}`)},
		{Name: "galleries", Create: short, Update: short, Delete: short, Write: nameGallery},
		{Name: "galleries/images", Create: short, Update: short, Delete: short, Write: checkDefinition},
		{Name: "galleries/images/versions", Create: 10 * time.Minute, Update: short, Delete: time.Minute, Write: checkVersion},
	} {
		t.Name = namespace + t.Name
		kind := t.Kind(directory)
		kind.Delete = unlessNested(kind.Delete)
		c.Register(kind)
	}

	const sku = namespace + "locations/publishers/artifacttypes/offers/skus"
	c.Register(
		cloud.LookUp(sku, nil, map[string]cloud.Handler{"get versions": listMarketplaceVersions}),
		cloud.LookUp(sku+"/versions", getMarketplaceImage, nil),
	)
	for _, sharing := range []string{"community", "shared"} {
		image := namespace + "locations/" + sharing + "Galleries/images"
		c.Register(
			cloud.LookUp(image, getSharedImage, map[string]cloud.Handler{"get versions": listSharedVersions}),
			cloud.LookUp(image+"/versions", getSharedVersion, nil),
		)
	}
}

func nameGallery(q *cloud.Request) *cloud.Error {
	q.Body.Set("properties.identifier.uniqueName", q.Path.Subscription+"-"+strings.ToUpper(q.Path.Name))
	return nil
}

func checkDefinition(q *cloud.Request) *cloud.Error {
	for _, member := range []string{"osType", "osState", "identifier.publisher", "identifier.offer", "identifier.sku"} {
		if q.Body.Text("properties."+member) == "" {
			return cloud.BadRequest("InvalidParameter", "Required parameter '%s' is missing (null).", member).At(member)
		}
	}
	q.Body.Fill(doc.Must(`{"properties":{"hyperVGeneration":"V1","architecture":"x64"}}`))
	return nil
}

func checkVersion(q *cloud.Request) *cloud.Error {
	if !versionName.MatchString(q.Path.Leaf()) {
		return cloud.BadRequest("InvalidParameter", "The name of a version must be three numbers, such as 1.0.0.").At("name")
	}
	q.Body.Keep(q.Old(), "properties.publishingProfile.publishedDate")
	q.Body.Ensure("properties.publishingProfile").Fill(doc.Object{
		"publishedDate": cloud.Timestamp(q.Cloud.Now()), "excludeFromLatest": false, "replicaCount": 1,
		"targetRegions": []any{doc.Object{"name": q.Parent.Region(), "regionalReplicaCount": 1}},
	})
	return nil
}

// unlessNested refuses to delete a gallery that has images, or an image that has versions.
func unlessNested(remove cloud.Handler) cloud.Handler {
	return func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
		if nested := append(q.Resource.Children("images"), q.Resource.Children("versions")...); len(nested) > 0 {
			return nil, cloud.NestedResourcesExist(nested[0])
		}
		return remove(q)
	}
}

func region(q *cloud.Request) string {
	region, _, _ := strings.Cut(q.Path.Name, "/")
	return region
}

func operatingSystem(q *cloud.Request) string {
	if windows.MatchString(q.Path.Name) {
		return "Windows"
	}
	return "Linux"
}

// listMarketplaceVersions answers with a bare array, as this list does.
func listMarketplaceVersions(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	version := doc.Object{"id": q.Path.ID + "/versions/" + listedVersion, "name": listedVersion, "location": region(q)}
	return &cloud.Response{Status: http.StatusOK, Body: fmt.Appendf(nil, "[%s]", version.JSON())}, nil
}

func getMarketplaceImage(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	return cloud.OK(doc.Object{
		"id": q.Path.ID, "name": q.Path.Leaf(), "location": region(q),
		"properties": doc.Object{"osDiskImage": doc.Object{"operatingSystem": operatingSystem(q)}, "dataDiskImages": []any{}},
	}), nil
}

// shared describes an image or, with a version, that version of it. The request
// names it by region, gallery and image.
func shared(q *cloud.Request, version string) doc.Object {
	types, names := strings.Split(q.Path.Type, "/"), strings.Split(q.Path.Name, "/")
	id := "/" + strings.ToUpper(types[1][:1]) + types[1][1:] + "/" + names[1] + "/Images/" + names[2]
	name, properties := names[2], doc.Object{"osType": operatingSystem(q), "osState": "Generalized"}
	if version != "" {
		id, name, properties = id+"/Versions/"+version, version, doc.Object{"publishedDate": published, "excludeFromLatest": false}
	}
	return doc.Object{"name": name, "location": region(q), "identifier": doc.Object{"uniqueId": id}, "properties": properties}
}

func getSharedImage(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	return cloud.OK(shared(q, "")), nil
}

func listSharedVersions(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	return cloud.Values([]doc.Object{shared(q, listedVersion)}), nil
}

func getSharedVersion(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if strings.EqualFold(q.Path.Leaf(), "latest") {
		return cloud.OK(shared(q, listedVersion)), nil
	}
	return cloud.OK(shared(q, q.Path.Leaf())), nil
}
