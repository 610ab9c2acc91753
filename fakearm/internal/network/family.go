package network

import (
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
)

// reservation is how long an interface is kept for a machine whose creation has failed (reported).
const reservation = 180 * time.Second

// family is what the resources under one top-level resource share.
type family struct {
	cloud  *cloud.Cloud
	writes int
	// op is the latest operation on any of them. Network runs one at a time.
	op *cloud.Operation
	// reservedFor is the machine that an interface is kept for, until reservedUntil.
	reservedFor   string
	reservedUntil time.Time
}

func familyOf(r *cloud.Resource) *family {
	root := r.Root()
	if root.Data == nil {
		root.Data = &family{cloud: r.Cloud()}
	}
	return root.Data.(*family)
}

// Facts implements the cloud's inspection.
func (f *family) Facts() cloud.Facts {
	if f.cloud.Now().Before(f.reservedUntil) {
		return cloud.Facts{ReservedFor: f.reservedFor}
	}
	return cloud.Facts{}
}

// Reserve keeps a network interface for a virtual machine, for three minutes. An empty ID frees it.
func Reserve(nic *cloud.Resource, machineID string) {
	f := familyOf(nic)
	f.reservedFor, f.reservedUntil = machineID, f.cloud.Now().Add(reservation)
}
