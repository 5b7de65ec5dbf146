package binding_test

import (
	"fmt"

	"github.com/xihan-app/xihan-app/runtime/binding"
)

func Example() {
	bindings := binding.Set{
		Root: "/bindings",
		Overrides: func() map[string]binding.Override {
			return map[string]binding.Override{"db": {"value": "postgres://localhost/dev"}}
		},
	}
	db, err := bindings.Get("db")
	if err != nil {
		panic(err)
	}
	fmt.Println(db, "is at", db.URI())
	// Output: binding db is at postgres://localhost/dev
}
