// Package compute holds what single machines and scale sets have in common:
// their model, bootstrap data, role assignment, tags and cloud provider config.
package compute

import (
	"cmp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// defaultGallery is the community gallery of upstream's reference images.
const defaultGallery = "ClusterAPI-f72ceb4f-5159-4c26-a0fe-2ea738f0d019"

// Image returns the image that a spec names, or else the reference image of a Kubernetes version.
func Image(vm *infrav1.VirtualMachine, kubernetesVersion string) (*infrav1.Image, error) {
	if vm.Image != nil {
		return vm.Image, nil
	}
	if kubernetesVersion == "" {
		return nil, requeue.Never("there is neither an image nor a Kubernetes version to choose one by")
	}
	name := "capi-ubun2-2404"
	if vm.OSDisk.OSType == infrav1.Windows {
		name = "capi-win-2022-containerd"
	}
	return &infrav1.Image{ComputeGallery: &infrav1.GalleryImage{
		Gallery: defaultGallery, Name: name, Version: strings.TrimPrefix(kubernetesVersion, "v"),
	}}, nil
}

// ImageReference returns an image in ARM's form.
func ImageReference(image *infrav1.Image) *armcompute.ImageReference {
	gallery := cmp.Or(image.ComputeGallery, image.SharedGallery)
	switch market := image.Marketplace; {
	case market != nil:
		return &armcompute.ImageReference{Publisher: &market.Publisher, Offer: &market.Offer, SKU: &market.SKU, Version: &market.Version}
	case gallery == nil:
		return &armcompute.ImageReference{ID: &image.ID}
	case gallery.SubscriptionID == "":
		return &armcompute.ImageReference{
			CommunityGalleryImageID: new("/CommunityGalleries/" + gallery.Gallery +
				"/Images/" + gallery.Name + "/Versions/" + gallery.Version),
		}
	default:
		id := azure.ComputeID(azure.GroupID(gallery.SubscriptionID, gallery.ResourceGroup), "galleries", gallery.Gallery)
		return &armcompute.ImageReference{ID: new(id + "/images/" + gallery.Name + "/versions/" + gallery.Version)}
	}
}

// ImageOf is the inverse of [ImageReference].
func ImageOf(reference *armcompute.ImageReference) *infrav1.Image {
	text := func(value *string) string { return ptr.Deref(value, "") }
	if reference.Publisher != nil {
		return &infrav1.Image{Marketplace: &infrav1.MarketplaceImage{
			Publisher: text(reference.Publisher), Offer: text(reference.Offer), SKU: text(reference.SKU), Version: text(reference.Version),
		}}
	}
	// /CommunityGalleries/GALLERY/Images/NAME/Versions/VERSION
	if parts := strings.Split(text(reference.CommunityGalleryImageID), "/"); len(parts) == 7 {
		return &infrav1.Image{ComputeGallery: &infrav1.GalleryImage{Gallery: parts[2], Name: parts[4], Version: parts[6]}}
	}
	return &infrav1.Image{ID: text(reference.ID)}
}

// Model is what decides whether an instance must be replaced. Models can be compared with ==.
type Model struct{ size, image string }

// ModelOf returns the model with a size and an image, which may be nil.
func ModelOf(size string, image *armcompute.ImageReference) Model {
	model := Model{size: strings.ToLower(size)}
	if image != nil {
		for _, part := range []*string{image.ID, image.CommunityGalleryImageID, image.Publisher, image.Offer, image.SKU, image.Version} {
			model.image += strings.ToLower(ptr.Deref(part, "")) + ":"
		}
	}
	return model
}
