package configmap_test

import (
	"fmt"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/config/configmap"
	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
)

func Example() {
	// In a Pod, the cluster is rest.InClusterConfig().
	api := &testkit.API{}
	api.Set(&testkit.Object{Data: map[string]string{"app.json": `{"Banner": "fresh"}`}})
	cluster := api.Cluster(new(testkit.Link).Network)

	layer, err := configmap.New(configmap.Options{Cluster: cluster, Namespace: "shop", Name: "shop-config", Mount: config.Dir("/etc/xihan")})
	if err != nil {
		panic(err)
	}
	store, err := config.Load(config.Sources{Layer: layer})
	if err != nil {
		panic(err)
	}
	banner, err := config.Bind(store, "Banner", "")
	if err != nil {
		panic(err)
	}
	fmt.Println(banner.Current())
	// Output: fresh
}
