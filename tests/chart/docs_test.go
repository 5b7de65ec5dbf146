package chart_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheValuesInTheDocsRender(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readFile(t, "../../docs/chart.md"), -1)
	require.NotEmpty(t, blocks)
	for i, block := range blocks {
		t.Run(fmt.Sprint("block ", i+1), func(t *testing.T) { render(t, file(block[1])) })
	}
}

func TestTheValuesOfTheTracingRecipeReachTheApp(t *testing.T) {
	t.Parallel()
	app := render(t, file(readFile(t, "../recipes/tracing/values.yaml"))).container(t)
	require.Equal(t, "http://otel-collector.monitoring:4318", environment(app)["OTEL_EXPORTER_OTLP_ENDPOINT"])
}
