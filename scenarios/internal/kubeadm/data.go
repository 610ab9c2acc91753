package kubeadm

import (
	"bytes"
	"encoding/json"
)

// Data is what the stand-in's bootstrap data tells a machine. It takes the place
// of the cloud-init document that would run kubeadm.
type Data struct {
	Cluster string `json:"cluster"`
	// Endpoint is the control plane's host and port.
	Endpoint     string `json:"endpoint"`
	Version      string `json:"version,omitempty"`
	ControlPlane bool   `json:"controlPlane,omitempty"`
	// Pool is the namespace and name of its MachinePool, whose version may have moved on since.
	Pool string `json:"pool,omitempty"`
	// Token is empty for the machine that founds the cluster.
	Token string `json:"token,omitempty"`
}

// header makes the data a valid cloud-init document, which a real VM ignores.
const header = "#cloud-config\nazsim: "

// Encode returns the value of a bootstrap data Secret.
func (d Data) Encode() []byte {
	encoded, _ := json.Marshal(d) // strings and booleans always encode
	return append(append([]byte(header), encoded...), '\n')
}

// ParseData reads what Encode wrote, and reports false for anything else.
func ParseData(value []byte) (Data, bool) {
	var data Data
	encoded, ok := bytes.CutPrefix(value, []byte(header))
	return data, ok && json.Unmarshal(encoded, &data) == nil
}
