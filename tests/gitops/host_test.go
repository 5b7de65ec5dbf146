//go:build cluster && linux

package gitops_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// part returns the path of a file that `make gitops` installs.
func part(t *testing.T, relative string) string {
	t.Helper()
	path := cluster.Path(".bin/parts/" + relative)
	_, err := os.Stat(path)
	require.NoError(t, err, "run `make gitops`")
	return path
}

// hostCommand prepares a program of this machine that reaches the test cluster, and keeps all its files in dir.
func hostCommand(ns *cluster.Namespace, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Env, ns.Env...)
	cmd.Env = append(cmd.Env, "HOME="+dir, "TMPDIR="+dir)
	// A test that times out runs no clean-up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// start runs a command until the test ends, and shows the end of its log if the test failed.
func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	log, err := os.CreateTemp(cmd.Dir, "log-")
	require.NoError(t, err)
	cmd.Stdout = log
	cmd.Stderr = log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = log.Close()
		if t.Failed() {
			tail := cluster.Run(t, exec.Command("tail", "-n", "40", log.Name()))
			t.Logf("%s, %v:\n%s", filepath.Base(cmd.Path), cmd.ProcessState, tail)
		}
	})
}

// freeAddress returns a loopback address on which nothing listens.
func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// chartRepository returns a git repository whose branch main holds the working tree's chart.
func chartRepository(t *testing.T) string {
	t.Helper()
	const chart = "charts/xihan-app"
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, chart), os.DirFS(cluster.Path(chart))))
	for _, args := range []string{
		"init --initial-branch main",
		"add .",
		"-c user.name=test -c user.email=test@example.com commit --message chart",
	} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir = dir
		git.Env = []string{"GIT_CONFIG_NOSYSTEM=true"}
		cluster.Run(t, git)
	}
	return dir
}
