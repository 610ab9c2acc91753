package scenarios_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/azsim/azsim/scenarios"
	"github.com/azsim/azsim/scenarios/realazure"
)

const fakeAzure, realAzure = "fake", "real"

var (
	azure        = flag.String("azure", fakeAzure, "real runs the catalog against a subscription, and spends money: see docs/real-azure.md")
	subscription = flag.String("subscription", "", "with -azure=real: the subscription's ID")
	location     = flag.String("location", "", "with -azure=real: the region")
	credential   = flag.String("credential", "", "with -azure=real: how to log in, as for sim run")
	confirmed    = flag.Bool("yes", false, "with -azure=real: create the resources; without it, only say what they would be")
	settings     = flag.String("set", "", "with -azure=real: settings, as NAME=VALUE with spaces between them")

	opened *realazure.Subscription
)

// cleanupTime is how long an interrupted spec has to delete its resource groups.
const cleanupTime = time.Hour

// prepareRealAzure narrows the suite to the specs below.
func prepareRealAzure(t *testing.T, suite *types.SuiteConfig) {
	switch _, limited := t.Deadline(); {
	case *azure != realAzure:
		t.Fatalf("-azure=%s: want fake or real", *azure)
	case *subscription == "" || *location == "":
		t.Fatal("-azure=real needs -subscription and -location; they are never taken from the environment")
	case limited:
		t.Fatal("-azure=real needs -timeout=0: go test's time-out would end the program before it cleans up")
	}
	var err error
	opened, err = realazure.Open(realazure.Config{
		Subscription: *subscription, Credential: *credential, Variables: os.LookupEnv, Progress: os.Stderr,
	})
	if err != nil {
		t.Fatal(err)
	}
	suite.LabelFilter, suite.GracePeriod = realAzure, cleanupTime
	suite.Timeout = time.Duration(len(scenarios.Names())) * (realazure.DefaultMaxTime + cleanupTime)
}

var _ = Describe("On real Azure", Label(realAzure), func() {
	if *azure != realAzure {
		return
	}
	for _, name := range scenarios.Names() {
		It(name+" passes", func(ctx context.Context) {
			t := GinkgoT()
			options := scenarios.Options{Seed: *seed, Location: *location, Settings: strings.Fields(*settings)}
			plan, err := opened.Plan(ctx, envtest(t), load(t, name, nil), options)
			if errors.Is(err, realazure.ErrNeedsFake) {
				Skip(err.Error())
			}
			Expect(err).NotTo(HaveOccurred())
			Expect(confirm(plan.String())).To(Succeed())
			result, err := plan.Run(ctx)
			Expect(err).NotTo(HaveOccurred())
			Expect(result.Err).NotTo(HaveOccurred())
			if run := result.Report(); run.Failure != nil {
				Fail(failure(run))
			}
		})
	}
})

func confirm(plan string) error {
	fmt.Fprintf(os.Stderr, "\nThis will create resources that cost money, in %s,\nin %s.\n\n%s\n\n", *location, opened, plan)
	if !*confirmed {
		return errors.New("nothing was created: -yes is needed")
	}
	return nil
}
