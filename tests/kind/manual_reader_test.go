//go:build cluster

package kind_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// codeBlock captures the file name that introduces a block, if one does, then its language and its text.
var codeBlock = regexp.MustCompile("(?s)(?:ave this as `([^`]+)`:\n\n)?```(\\w+)\n(.*?)```")

// A reader follows the manual in an empty folder, with a namespace as the current one.
type reader struct {
	t          *testing.T
	folder     string
	kubeconfig string
	env        []string
}

// newReader takes the variables that a page asks its reader to export, besides XIHAN_APP.
func newReader(t *testing.T, ns *cluster.Namespace, exports ...string) *reader {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(ns.Run(cluster.Kubectl, "config", "view", "--raw")), 0o600))
	ns.Run(cluster.Kubectl, "--kubeconfig", kubeconfig, "config", "set-context", "--current", "--namespace", ns.Name)
	env := slices.Concat(ns.Env, exports, []string{"XIHAN_APP=" + cluster.Path(".")})
	return &reader{t: t, folder: t.TempDir(), kubeconfig: kubeconfig, env: env}
}

func (r *reader) shell(script string) string {
	r.t.Helper()
	// The first line points docker and kind at the test cluster.
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", `eval "$("$XIHAN_APP/tests/kind/cluster" env)"
		KUBECONFIG=$1
		trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
		exec 2>&1
		`+script, "bash", r.kubeconfig)
	cmd.Dir = r.folder
	cmd.Env = r.env
	return cluster.Run(r.t, cmd)
}

// follow takes the steps of a page, and checks their output.
func (r *reader) follow(page string) (output string) {
	r.t.Helper()
	script, expected := stepsOf(page)
	require.NotEmpty(r.t, script, "the page has no commands")
	output = r.shell(script)
	for _, line := range expected {
		assert.Contains(r.t, output, line)
	}
	return output
}

// stepsOf returns a script that saves a page's files and runs its commands, and the lines of its text blocks.
func stepsOf(page string) (script string, expected []string) {
	var steps strings.Builder
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		switch file, language, text := block[1], block[2], block[3]; {
		case file != "":
			fmt.Fprintf(&steps, "cat >%s <<'END'\n%sEND\n", file, text)
		case language == "text":
			expected = append(expected, strings.Split(strings.TrimSpace(text), "\n")...)
		case language == "sh" && !strings.HasPrefix(text, "export "):
			steps.WriteString(text)
		}
	}
	return steps.String(), expected
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(cluster.Path(path))
	require.NoError(t, err)
	return string(page)
}

// readSection returns the text from a heading of a page to the next one of any level.
func readSection(t *testing.T, path, heading string) string {
	t.Helper()
	_, rest, found := strings.Cut(readPage(t, path), "# "+heading+"\n")
	require.True(t, found, "%s has no heading %q", path, heading)
	section, _, _ := strings.Cut(rest, "\n##")
	return section
}
