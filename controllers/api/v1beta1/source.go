package v1beta1

import (
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	strictjson "sigs.k8s.io/json"
)

// Source is the JSON that a value was decoded from, when that had fields with
// no Go name. Encoding puts them back. Without it a typed client would drop
// them from a spec when it updates, and from every element of a list when it
// patches one element.
type Source string

func decode[T any](data []byte, value *T, source *Source) error {
	unknown, err := strictjson.UnmarshalStrict(data, value, strictjson.DisallowUnknownFields)
	if len(unknown) > 0 {
		*source = Source(data)
	}
	return err
}

// encode applies to the source whatever has changed in the value since it was decoded.
func encode[T any](value T, source Source) ([]byte, error) {
	now, err := json.Marshal(value)
	if err != nil || source == "" {
		return now, err
	}
	var decoded T
	if err := strictjson.UnmarshalCaseSensitivePreserveInts([]byte(source), &decoded); err != nil {
		return nil, err
	}
	before, err := json.Marshal(decoded)
	if err != nil {
		return nil, err
	}
	changes, err := jsonpatch.CreateMergePatch(before, now)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch([]byte(source), changes)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *AzureClusterIdentitySpec) UnmarshalJSON(data []byte) error {
	type plain AzureClusterIdentitySpec
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v AzureClusterIdentitySpec) MarshalJSON() ([]byte, error) {
	type plain AzureClusterIdentitySpec
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *AzureClusterSpec) UnmarshalJSON(data []byte) error {
	type plain AzureClusterSpec
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v AzureClusterSpec) MarshalJSON() ([]byte, error) {
	type plain AzureClusterSpec
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *Peering) UnmarshalJSON(data []byte) error {
	type plain Peering
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v Peering) MarshalJSON() ([]byte, error) {
	type plain Peering
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *Subnet) UnmarshalJSON(data []byte) error {
	type plain Subnet
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v Subnet) MarshalJSON() ([]byte, error) {
	type plain Subnet
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *SecurityRule) UnmarshalJSON(data []byte) error {
	type plain SecurityRule
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v SecurityRule) MarshalJSON() ([]byte, error) {
	type plain SecurityRule
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *PrivateEndpoint) UnmarshalJSON(data []byte) error {
	type plain PrivateEndpoint
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v PrivateEndpoint) MarshalJSON() ([]byte, error) {
	type plain PrivateEndpoint
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *PrivateLinkServiceConnection) UnmarshalJSON(data []byte) error {
	type plain PrivateLinkServiceConnection
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v PrivateLinkServiceConnection) MarshalJSON() ([]byte, error) {
	type plain PrivateLinkServiceConnection
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *FrontendIP) UnmarshalJSON(data []byte) error {
	type plain FrontendIP
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v FrontendIP) MarshalJSON() ([]byte, error) {
	type plain FrontendIP
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *DataDisk) UnmarshalJSON(data []byte) error {
	type plain DataDisk
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v DataDisk) MarshalJSON() ([]byte, error) {
	type plain DataDisk
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *NetworkInterface) UnmarshalJSON(data []byte) error {
	type plain NetworkInterface
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v NetworkInterface) MarshalJSON() ([]byte, error) {
	type plain NetworkInterface
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *VMExtension) UnmarshalJSON(data []byte) error {
	type plain VMExtension
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v VMExtension) MarshalJSON() ([]byte, error) {
	type plain VMExtension
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *UserAssignedIdentity) UnmarshalJSON(data []byte) error {
	type plain UserAssignedIdentity
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v UserAssignedIdentity) MarshalJSON() ([]byte, error) {
	type plain UserAssignedIdentity
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *AzureMachineSpec) UnmarshalJSON(data []byte) error {
	type plain AzureMachineSpec
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v AzureMachineSpec) MarshalJSON() ([]byte, error) {
	type plain AzureMachineSpec
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *AzureMachinePoolSpec) UnmarshalJSON(data []byte) error {
	type plain AzureMachinePoolSpec
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v AzureMachinePoolSpec) MarshalJSON() ([]byte, error) {
	type plain AzureMachinePoolSpec
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *AzureManagedControlPlaneSpec) UnmarshalJSON(data []byte) error {
	type plain AzureManagedControlPlaneSpec
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v AzureManagedControlPlaneSpec) MarshalJSON() ([]byte, error) {
	type plain AzureManagedControlPlaneSpec
	return encode(plain(v), v.Source)
}

// UnmarshalJSON keeps unknown fields in Source.
func (v *AzureManagedMachinePoolSpec) UnmarshalJSON(data []byte) error {
	type plain AzureManagedMachinePoolSpec
	return decode(data, (*plain)(v), &v.Source)
}

// MarshalJSON restores unknown fields from Source.
func (v AzureManagedMachinePoolSpec) MarshalJSON() ([]byte, error) {
	type plain AzureManagedMachinePoolSpec
	return encode(plain(v), v.Source)
}
