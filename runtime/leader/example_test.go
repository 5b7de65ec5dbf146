package leader_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/xihan-app/xihan-app/runtime/leader"
)

func ExampleLocal() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	election := &leader.Local{Identity: "laptop"}
	err := election.Run(ctx, func(context.Context, leader.Term) {
		fmt.Printf("%+v\n", election.Status())
		stop()
	})
	fmt.Println(election.Status().Leading, err)
	// Output:
	// {Election:InMemoryLeaderElection Holder:laptop Leading:true}
	// false <nil>
}

// A term keeps notes for later terms. On a Lease they are annotations, which others may edit at any time.
func ExampleTerm() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	_ = new(leader.Local).Run(ctx, func(ctx context.Context, term leader.Term) {
		defer stop()
		old, _ := term.Notes()
		fmt.Println(term.Swap(ctx, old, leader.Notes{"xihan.cursor": "41"}))
		fmt.Println(errors.Is(term.Swap(ctx, old, leader.Notes{"xihan.cursor": "42"}), leader.ErrEdited))
	})
	// Output:
	// <nil>
	// true
}

func ExampleToken() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	_ = new(leader.Local).Run(ctx, func(ctx context.Context, _ leader.Term) {
		fmt.Println("in a term:", leader.Token(ctx))
		stop()
	})
	fmt.Println("outside:", leader.Token(ctx))
	// Output:
	// in a term: 1
	// outside: 0
}
