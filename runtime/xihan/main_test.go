package xihan_test

import (
	"bufio"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

// The test starts its own binary again, to run Main in a process that can get signals.
func TestExitCodes(t *testing.T) {
	if mode := os.Getenv("CHILD"); mode != "" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		xihan.MainWith(xihan.Options{Env: []string{}, HTTPListener: listener, Logger: map[string]*slog.Logger{"own logger": slog.Default()}[mode]}, func(app *xihan.App) error {
			if mode == "stuck" {
				app.Add(lifecycle.Feature{Name: "stuck", Stop: func(context.Context) error { select {} }})
			}
			return map[string]error{"bad setup": errors.New("no luck")}[mode]
		})
	}
	for mode, want := range map[string]struct {
		code     int
		lastLine string
	}{"clean": {0, "stopped"}, "own logger": {0, "stopped"}, "stuck": {1, "second signal"}, "bad setup": {1, "no luck"}} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestExitCodes$")
		child.Env = []string{"CHILD=" + mode, "GORACE=atexit_sleep_ms=0"}
		stderr, err := child.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		var line string
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if line = lines.Text(); strings.Contains(line, "state=Ready") || mode == "stuck" && strings.Contains(line, "state=Draining") {
				require.NoError(t, child.Process.Signal(syscall.SIGTERM))
			}
		}
		_ = child.Wait()
		assert.Equal(t, want.code, child.ProcessState.ExitCode(), mode)
		assert.Contains(t, line, want.lastLine, mode)
	}
}
