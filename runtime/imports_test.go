package runtime_test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportsGoOneWay(t *testing.T) {
	// Go's test cache knows what this process reads, and not what `go list` does.
	for _, dir := range []string{".", "../sample"} {
		require.NoError(t, filepath.WalkDir(dir, func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	const own = "github.com/xihan-app/xihan-app/runtime/"
	alone := []string{"k8s.io/", "prometheus", own + "xihan"}
	small := []string{"client-go/kubernetes", "k8s.io/api/", "grpc", "prometheus", "testkit"}
	for pkg, forbidden := range map[string][]string{
		"./lifecycle":        alone,
		"./health":           alone,
		"./server":           alone,
		"./config":           alone,
		"./binding":          alone,
		"./leader":           alone,
		"./jobs":             {"k8s.io/", own + "leader/lease", own + "xihan"},
		"./leader/lease":     {own + "jobs", own + "config", own + "xihan"},
		"./config/configmap": {own + "leader", own + "xihan"},
		"./xihantest":        small,
		"./metrics":          {"grpc"},
		"./grpchealth":       {"prometheus"},
		"../sample":          small,
	} {
		t.Run(pkg, func(t *testing.T) {
			deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()
			require.NoError(t, err)
			for _, part := range forbidden {
				assert.False(t, strings.Contains(string(deps), part), "it links %s", part)
			}
		})
	}
}
