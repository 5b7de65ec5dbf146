package lease_test

import (
	"context"
	"fmt"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/leader"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
)

func Example() {
	// In a Pod, the cluster is rest.InClusterConfig().
	cluster := new(testkit.API).Cluster(new(testkit.Link).Network)

	election, err := lease.New(lease.Options{Cluster: cluster, Namespace: "shop", Name: "shop-scheduler", Identity: "shop-1"})
	if err != nil {
		panic(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err = election.Run(ctx, func(context.Context, leader.Term) {
		fmt.Println(election.Status().Holder, "leads")
		stop()
	})
	fmt.Printf("holder %q, error %v\n", election.Status().Holder, err)
	// Output:
	// shop-1 leads
	// holder "", error <nil>
}
