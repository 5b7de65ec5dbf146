package config_test

import (
	"fmt"
	"testing/fstest"
	"time"

	"github.com/xihan-app/xihan-app/runtime/config"
)

func Example() {
	store, err := config.Load(config.Sources{
		Files: fstest.MapFS{"appsettings.json": {Data: []byte(`{"Mail": {"Host": "smtp", "Port": 25}}`)}},
		Env:   []string{"Mail__Port=587"},
	})
	if err != nil {
		panic(err)
	}
	type Mail struct {
		Host    string
		Port    int
		Timeout time.Duration
	}
	mail, err := config.Bind(store, "Mail", Mail{Timeout: time.Minute})
	if err != nil {
		panic(err)
	}
	// With Sources.Dir, "go store.Watch(ctx)" keeps Current up to date.
	fmt.Printf("%+v\n", mail.Current())
	// Output: {Host:smtp Port:587 Timeout:1m0s}
}
