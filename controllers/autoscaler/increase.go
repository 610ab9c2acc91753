package autoscaler

import (
	"context"
	"fmt"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/go-logr/logr"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/controllers/defect"
)

// IncreaseSize asks for delta more instances than the cached size. It returns
// once Azure has accepted the request, without waiting for the instances.
func (s *ScaleSet) IncreaseSize(ctx context.Context, delta int) error {
	if delta <= 0 {
		return fmt.Errorf("increasing %s by %d: the increase must be positive", s.name, delta)
	}
	if err := s.submissions.take(ctx); err != nil {
		return err
	}
	defer s.submissions.release()

	var before int
	model, err := during(ctx, s.client.caches, func() (*armcompute.VirtualMachineScaleSet, error) {
		if err := s.refreshSize(ctx); err != nil {
			return nil, err
		}
		// A resize names a capacity, so one that builds on a stale list would delete instances.
		if s.shrunk {
			if err := s.readModel(ctx); err != nil {
				return nil, err
			}
		}
		if limit := s.Group().Max; delta > limit-s.size {
			return nil, fmt.Errorf("size %d plus %d is above the maximum of %d", s.size, delta, limit)
		}
		before = s.size
		s.size += delta
		return s.model, nil
	})
	if err == nil {
		err = s.growTo(ctx, model, before, before+delta)
	}
	if err != nil {
		return fmt.Errorf("increasing %s: %w", s.name, err)
	}
	return nil
}

func (s *ScaleSet) growTo(ctx context.Context, model *armcompute.VirtualMachineScaleSet, before, target int) error {
	resize, err := s.submitResize(ctx, model, target)
	if s.client.config.Etag && statusOf(err) == http.StatusPreconditionFailed {
		var current *armcompute.VirtualMachineScaleSet
		if current, err = s.reread(ctx); err == nil {
			if before = int(*current.SKU.Capacity); before >= target {
				return nil
			}
			resize, err = s.submitResize(ctx, current, target)
		}
	}
	s.client.caches.update(func() {
		switch {
		case err == nil:
			s.recordSize(target)
			s.recordEtag(resize.reply.Header.Get("ETag"))
			s.expireInstances()
		case refused(err):
			s.size = before
		default: // The request may have taken effect.
			s.expireAll()
		}
	})
	if err == nil {
		go s.awaitResize(resize)
	}
	return err
}

func (s *ScaleSet) reread(ctx context.Context) (*armcompute.VirtualMachineScaleSet, error) {
	return during(ctx, s.client.caches, func() (*armcompute.VirtualMachineScaleSet, error) {
		s.expireSize()
		err := s.readModel(ctx)
		return s.model, err
	})
}

func (s *ScaleSet) recordEtag(etag string) {
	if etag != "" {
		model := *s.model
		model.Etag = &etag
		s.model = &model
	}
}

type resizeOperation = operation[armcompute.VirtualMachineScaleSetsClientCreateOrUpdateResponse]

// submitResize sends no more of the cached model than Azure requires, because
// others change the rest. A set in an edge zone requires its extendedLocation.
func (s *ScaleSet) submitResize(ctx context.Context, model *armcompute.VirtualMachineScaleSet, capacity int) (resizeOperation, error) {
	body := armcompute.VirtualMachineScaleSet{Name: model.Name, Location: model.Location, ExtendedLocation: model.ExtendedLocation}
	if s.client.options.Defects.Has(defect.ResizeSendsModel) {
		body = *model
	}
	body.SKU = &armcompute.SKU{Name: model.SKU.Name, Tier: model.SKU.Tier, Capacity: ptr.To(int64(capacity))}
	var options armcompute.VirtualMachineScaleSetsClientBeginCreateOrUpdateOptions
	if s.client.config.Etag {
		options.IfMatch = model.Etag
	}
	var resize resizeOperation
	ctx, cancel := resize.submitting(ctx)
	defer cancel()
	var err error
	resize.poller, err = s.client.compute.NewVirtualMachineScaleSetsClient().BeginCreateOrUpdate(ctx,
		s.client.config.ResourceGroup, s.name, body, &options)
	return resize, err
}

func (s *ScaleSet) awaitResize(resize resizeOperation) {
	ctx := s.client.lifetime
	result, err := resize.wait(ctx)
	if err != nil {
		s.client.caches.update(s.expireAll)
		if ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Resize failed", "scaleSet", s.name)
		}
		return
	}
	s.client.caches.update(func() {
		s.compare(&result.VirtualMachineScaleSet)
		s.expireInstances()
	})
}
