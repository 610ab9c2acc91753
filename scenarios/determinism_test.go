package scenarios_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/azsim/azsim/scenarios"
)

const (
	lifecycle = "machinepool-lifecycle"
	// digestVariable makes the test binary print one digest and do nothing else.
	digestVariable = "SCENARIOS_TEST_DIGEST"
)

func printDigest() int {
	simulator, err := scenarios.New(scenarios.Config{})
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer func() { _ = simulator.Close() }()
	scenario, err := scenarios.Load(lifecycle, nil)
	if err != nil {
		fmt.Println(err)
		return 1
	}
	fmt.Println(simulator.Run(context.Background(), scenario, scenarios.Options{Seed: *seed}).Digest)
	return 0
}

var _ = Describe("A seed", Label("determinism"), func() {
	It("gives one digest in this process and in others, on one core or two", func(ctx context.Context) {
		t := GinkgoT()
		scenario := load(t, lifecycle, nil)
		first := pass(ctx, t, embedded(t), scenario, *seed, lifecycle)
		expectSameSteps(first, pass(ctx, t, embedded(t), scenario, *seed, lifecycle))

		self, err := os.Executable()
		Expect(err).NotTo(HaveOccurred())
		for _, cores := range []string{"1", "2"} {
			other := exec.CommandContext(ctx, self, fmt.Sprint("-seed=", *seed))
			other.Env = append(os.Environ(), digestVariable+"=1", "GOMAXPROCS="+cores)
			digest, err := other.Output()
			Expect(err).NotTo(HaveOccurred(), string(digest))
			Expect(strings.TrimSpace(string(digest))).To(Equal(first.Digest), "with GOMAXPROCS="+cores)
		}
	})

	It("orders the writes in its own way", func(ctx context.Context) {
		t := GinkgoT()
		scenario, orders := load(t, lifecycle, nil), map[string]bool{}
		for i := range uint64(4) {
			orders[pass(ctx, t, embedded(t), scenario, *seed+1+i, lifecycle).WriteOrder] = true
		}
		Expect(len(orders)).To(BeNumerically(">=", 3))
	})
})
