package realazure_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/azsim/azsim/scenarios"
	"github.com/azsim/azsim/scenarios/realazure"
)

// This example spends money, so it is compiled and never run.
func Example() {
	ctx := context.Background()
	subscription, err := realazure.Open(realazure.Config{
		Subscription: "00000000-0000-0000-0000-000000000000", Variables: os.LookupEnv, Progress: os.Stderr,
	})
	if err != nil {
		log.Fatal(err)
	}
	scenario, err := scenarios.Load("crash-during-create", nil)
	if err != nil {
		log.Fatal(err)
	}
	simulator, err := scenarios.New(scenarios.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = simulator.Close() }()

	plan, err := subscription.Plan(ctx, simulator, scenario, scenarios.Options{Location: "westeurope"})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(plan)
	result, err := plan.Run(ctx)
	if err != nil {
		log.Print(err) // something is missing, or is left behind
		return
	}
	fmt.Println(result.Violation, result.Err)
}
