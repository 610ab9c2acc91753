package serve_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/azsim/azsim/cmd/sim/internal/serve"
	"github.com/azsim/azsim/fakearm"
)

// BenchmarkScaleSetGet compares, over one loopback HTTPS connection each, the
// rate of a scale set's GET with that of a handler that only writes the same body.
func BenchmarkScaleSetGet(b *testing.B) {
	c := start(b, serve.Config{Azure: fakearm.Options{NoThrottle: true}})
	c.makeNetwork()
	c.want(201, "PUT", pool+version, setBody)
	c.want(200, "POST", "/_sim/clock/advance", `{"by":"1h"}`)
	_, answer, _ := c.do("GET", pool+version, "")
	body := []byte(answer.Raw)
	bare := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		_, _ = w.Write(body)
	}))
	defer bare.Close()

	const batch = 200
	rate := func(client *http.Client, base string) float64 {
		request := must(http.NewRequest(http.MethodGet, base+pool+version, nil))
		request.Header.Set("Authorization", "Bearer "+c.Token)
		start := time.Now()
		for range batch {
			response := must(client.Do(request))
			if size := must(io.Copy(io.Discard, response.Body)); response.Body.Close() != nil || int(size) != len(body) {
				b.Fatalf("got %d bytes with status %d; want %d", size, response.StatusCode, len(body))
			}
		}
		return batch / time.Since(start).Seconds()
	}
	var rates, ratios []float64
	for b.Loop() {
		for range 25 { // in turns, so that both meet the same load
			fake := rate(c.http, c.URL)
			rates, ratios = append(rates, fake), append(ratios, fake/rate(bare.Client(), bare.URL))
		}
	}
	for unit, values := range map[string][]float64{"requests/s": rates, "rate-ratio": ratios} {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
	b.ReportMetric(0, "ns/op")
}
