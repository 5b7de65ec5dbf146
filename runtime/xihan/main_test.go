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
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

// runMain is the program that TestExitCodes starts, in a copy of the test binary that can get signals.
func runMain(t *testing.T, mode string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	options := xihan.Options{Env: []string{}, HTTPListener: listener}
	switch mode {
	case "own logger":
		options.Logger = slog.Default()
	case "in a Pod":
		options.Env = append([]string{"XiHan__Kernel__DrainDelaySeconds=0"}, inPod...)
	}
	xihan.MainWith(options, func(app *xihan.App) error {
		if mode == "bad setup" {
			return errors.New("no luck")
		}
		app.Add(lifecycle.Feature{Name: "store", Stop: func(context.Context) error {
			switch mode {
			case "slow":
				time.Sleep(time.Second)
			case "stuck":
				select {}
			}
			return nil
		}})
		return nil
	})
}

func TestExitCodes(t *testing.T) {
	if mode := os.Getenv("CHILD"); mode != "" {
		runMain(t, mode)
	}
	const ready, draining = "Ready", "Draining"
	type signals map[string]os.Signal // each is sent at a line of the log that holds its key
	for name, test := range map[string]struct {
		mode     string
		signals  signals
		code     int
		lastLine string
	}{
		"SIGTERM":                {"plain", signals{ready: syscall.SIGTERM}, 0, "stopped"},
		"with a logger given":    {"own logger", signals{ready: syscall.SIGTERM}, 0, "stopped"},
		"a second SIGTERM":       {"slow", signals{ready: syscall.SIGTERM, draining: syscall.SIGTERM}, 0, "stopped"},
		"Ctrl-C after a SIGTERM": {"slow", signals{ready: syscall.SIGTERM, draining: os.Interrupt}, 0, "stopped"},
		"a second Ctrl-C":        {"stuck", signals{ready: os.Interrupt, draining: os.Interrupt}, 1, "exiting at once"},
		"SIGHUP during a stop":   {"slow", signals{ready: syscall.SIGTERM, draining: syscall.SIGHUP}, 0, "stopped"},
		"SIGHUP in a Pod":        {"in a Pod", signals{ready: syscall.SIGHUP, "ignoring SIGHUP": syscall.SIGTERM}, 0, "stopped"},
		"a setup that fails":     {"bad setup", nil, 1, "no luck"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestExitCodes$")
			child.Env = []string{"CHILD=" + test.mode, "GORACE=atexit_sleep_ms=0"}
			stderr, err := child.StderrPipe()
			require.NoError(t, err)
			require.NoError(t, child.Start())
			var line string
			for lines := bufio.NewScanner(stderr); lines.Scan(); {
				line = lines.Text()
				for cue, signal := range test.signals {
					if strings.Contains(line, cue) {
						require.NoError(t, child.Process.Signal(signal))
						delete(test.signals, cue)
					}
				}
			}
			_ = child.Wait()
			assert.Empty(t, test.signals, "each was sent")
			assert.Equal(t, test.code, child.ProcessState.ExitCode())
			assert.Contains(t, line, test.lastLine)
		})
	}
}
