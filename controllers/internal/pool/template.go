package pool

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/compute"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/passed"
)

const (
	// templateHashTag tells which template a set's model was made from.
	templateHashTag = "capz-template-hash"
	// appliedExtensions names the extensions that the provider may have written.
	appliedExtensions loop.Record = "sigs.k8s.io/cluster-api-provider-azure-applied-extensions"
	// templateApplied is False while the template asks for what Azure cannot change. It is absent until then.
	templateApplied = "ScaleSetTemplateApplied"
)

func (p *pool) recordExtensions(ctx context.Context) error {
	var names []string
	for _, extension := range compute.Extensions(&p.spec.Template) {
		names = append(names, extension.Name)
	}
	return appliedExtensions.Add(ctx, p.Pass, names)
}

// templateHash covers what [pool.updatedProfile] sends, but for the model and the bootstrap data.
func (p *pool) templateHash() string {
	template, hash := &p.spec.Template, sha256.New()
	// Plain data always encodes.
	_ = json.NewEncoder(hash).Encode([]any{template.OSDisk, template.DataDisks, compute.Extensions(template), p.spec.ManagedIdentity})
	hash.Write(passed.ScaleSetProfile.Document(p.spec.Source))
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// templateChanged reports a change that new instances should have, but for which no old one is replaced.
func (p *pool) templateChanged() bool {
	return ptr.Deref(p.set.Tags[templateHashTag], "") != p.templateHash()
}

// updatedProfile starts from Azure's profile, which has the cloud provider's backend pools.
func (p *pool) updatedProfile() *armcompute.VirtualMachineScaleSetVMProfile {
	profile := *p.set.Properties.VirtualMachineProfile
	os := ptr.Deref(profile.OSProfile, armcompute.VirtualMachineScaleSetOSProfile{})
	os.CustomData = &p.customData
	profile.OSProfile, profile.StorageProfile, profile.ExtensionProfile = &os, p.storageProfile(), p.extensionProfile()
	profile.DiagnosticsProfile, profile.ScheduledEventsProfile, profile.SecurityProfile = nil, nil, nil
	passed.ScaleSetProfile.Into(&profile, p.spec.Source)
	if fixed := p.fixedStorageType(); fixed != nil {
		profile.StorageProfile.OSDisk.ManagedDisk.StorageAccountType = fixed
	}
	return &profile
}

func (p *pool) actualStorage() armcompute.VirtualMachineScaleSetStorageProfile {
	return ptr.Deref(p.set.Properties.VirtualMachineProfile.StorageProfile, armcompute.VirtualMachineScaleSetStorageProfile{})
}

func (p *pool) fixedStorageType() *armcompute.StorageAccountTypes {
	if disk := p.actualStorage().OSDisk; disk != nil && disk.ManagedDisk != nil {
		return disk.ManagedDisk.StorageAccountType
	}
	return nil
}

// keepFixed goes on with the set's own values where the template differs in what Azure fixes at creation,
// and says so in a condition. Asking for them would have every later write refused, scaling included.
func (p *pool) keepFixed() {
	var fixed []string
	wanted, actual := compute.StorageType(p.spec.Template.OSDisk.ManagedDisk), p.fixedStorageType()
	if wanted != nil && actual != nil && *wanted != *actual {
		fixed = append(fixed, "the OS disk's storageAccountType")
	}
	image := p.actualStorage().ImageReference
	if image != nil && (image.Publisher == nil) != (p.object.Status.Image.Marketplace == nil) {
		fixed = append(fixed, "whether the image is from the marketplace")
		p.useImage(compute.ImageOf(image))
		p.imageKept = true
	}
	if len(fixed) == 0 {
		p.Unmark(templateApplied)
		return
	}
	p.MarkFalse(templateApplied, "FixedAtCreation", "Azure cannot change "+strings.Join(fixed, ", or ")+"; make a new pool")
}

func (p *pool) useImage(image *infrav1.Image) {
	p.object.Status.Image, p.model = image, compute.ModelOf(p.spec.Template.VMSize, compute.ImageReference(image))
}

// plan returns the terms of the image in use, or nil.
func (p *pool) plan() *armcompute.Plan {
	if p.imageKept {
		return p.set.Plan
	}
	wanted := &armcompute.VirtualMachineScaleSet{}
	passed.ScaleSetPlan.Into(wanted, p.spec.Source)
	return wanted.Plan
}
