package harness

import "net/http"

// callService carries the API server's call of a webhook. Its URL is
// https://SERVICE.NAMESPACE.svc:PORT/PATH, or the one that the configuration gives.
// Linked managers have no Service, so the path alone chooses among them.
func (c *Cluster) callService(r *http.Request) (*http.Response, error) {
	return c.webhooks.RoundTrip(r)
}
