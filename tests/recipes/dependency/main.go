// Command dependency is a service whose new Pods serve only once another service has answered them.
package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func main() { xihan.Main(setup) }

func setup(app *xihan.App) error {
	url, err := config.Bind(app.Config, "Rates:HealthURL", "http://rates:8080/health/ready")
	if err != nil {
		return err
	}
	ping := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		return expectOK(ctx, url.Current())
	}
	app.Add(lifecycle.Feature{Name: "rates", Start: ping}) // a new Pod exits unless this succeeds
	app.Check("rates", ping)                               // a running Pod is only Degraded
	return nil
}

func expectOK(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer is %s", response.Status)
	}
	return nil
}
