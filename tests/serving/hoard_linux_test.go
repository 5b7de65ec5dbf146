package serving_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	sampleLimit = 128 << 20 // the memory limit in the sample's values
	hoarded     = 7000      // connections of each protocol: either lot would pass that limit, if it were kept
)

func TestHoardedConnectionsCannotExhaustTheSamplesMemory(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "sample")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-C", "../..", "-o", binary, "./sample").CombinedOutput()
	require.NoError(t, err, "%s", output)

	pid, address := startSample(t, binary)
	hoardHTTP1(t, address)
	t.Logf("peak memory after HTTP/1: %d MiB", peakMemory(t, pid)>>20)
	hoardH2C(t, address)
	t.Logf("peak memory after h2c too: %d MiB", peakMemory(t, pid)>>20)

	response, err := http.Get("http://" + address + "/health/ready")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusOK, response.StatusCode)
	assert.Less(t, peakMemory(t, pid), sampleLimit)
}

// hoardHTTP1 asks once on each connection, and closes none, whatever it is told.
func hoardHTTP1(t *testing.T, address string) {
	for range hoarded {
		conn, err := net.Dial("tcp", address)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: app\r\n\r\n")
		require.NoError(t, err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
	}
}

// hoardH2C makes the common mistake of a new transport for each request.
func hoardH2C(t *testing.T, address string) {
	for range hoarded {
		transport := &http.Transport{Protocols: new(http.Protocols)}
		transport.Protocols.SetUnencryptedHTTP2(true)
		t.Cleanup(transport.CloseIdleConnections)
		response, err := (&http.Client{Transport: transport}).Get("http://" + address)
		require.NoError(t, err)
		_, err = io.Copy(io.Discard, response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
	}
}

// startSample runs the sample until the test ends, and returns once it is ready.
func startSample(t *testing.T, binary string) (pid int, address string) {
	sample := exec.CommandContext(t.Context(), binary)
	sample.Env = []string{"XiHan__Server__HttpPort=0"}
	log, err := sample.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, sample.Start())
	t.Cleanup(func() { _ = sample.Wait() })

	started := regexp.MustCompile(`(?s)protocol=Http address=\S*:(\d+).*state=Ready`)
	var text string
	for lines := bufio.NewScanner(log); !started.MatchString(text); text += lines.Text() + "\n" {
		require.True(t, lines.Scan(), "the sample did not start: %s", text)
	}
	return sample.Process.Pid, "127.0.0.1:" + started.FindStringSubmatch(text)[1]
}

func peakMemory(t *testing.T, pid int) (bytes int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(t, err)
	return kibibytes << 10
}
