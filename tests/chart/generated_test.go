package chart_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const chartDir = "../../charts/xihan-app"

var update = flag.Bool("update", false, "rewrite the chart's generated files")

func requireGenerated(t *testing.T, name, want string) {
	t.Helper()
	path := filepath.Join(chartDir, name)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got), "%s is stale; in tests/, run: go test ./chart -run TestGenerated -update", name)
}
