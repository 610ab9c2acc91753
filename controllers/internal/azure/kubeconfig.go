package azure

import (
	"context"
	"errors"
	"net/http"
)

// Kubeconfig returns the one that an action of an AKS cluster lists, such as listClusterAdminCredential.
func (c *Client) Kubeconfig(ctx context.Context, clusterID, action string) ([]byte, error) {
	body, err := c.Do(ctx, Request{Method: http.MethodPost, Path: clusterID + "/" + action})
	if err != nil {
		return nil, err
	}
	reply, err := Decode[struct {
		Kubeconfigs []struct {
			Value []byte `json:"value"`
		} `json:"kubeconfigs"`
	}](body)
	if err != nil {
		return nil, err
	}
	if len(reply.Kubeconfigs) == 0 {
		return nil, errors.New("AKS listed no kubeconfig")
	}
	return reply.Kubeconfigs[0].Value, nil
}
