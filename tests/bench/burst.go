package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
	"github.com/xihan-app/xihan-app/tests/internal/load"
)

const (
	burstClients = 10_000
	probeTimeout = 2 * time.Second // the chart's default
)

// burst has many clients connect at once and then send, while the kubelet would be probing.
func burst(s *scope) []row {
	binary := cluster.Build(s, "tests/bench/hello")
	var ours, bare burstResult
	for range s.size(5, 1) {
		ours.add(s, binary, "ours")
		bare.add(s, binary, "bare")
	}
	return []row{{
		measure: "Requests lost when " + figure(burstClients) + " clients connect at once, against bare `net/http`",
		ours:    ours.String(),
		peer:    bare.String(),
		target:  "none, and no probe fails",
		met:     ours.requests.Failed == 0 && ours.probes.Failed == 0,
	}}
}

type burstResult struct{ requests, probes load.Count }

func (b burstResult) String() string {
	return fmt.Sprintf("%s; probes: %s", losses{Count: b.requests}, losses{Count: b.probes})
}

// add runs one burst against a new server.
func (b *burstResult) add(s *scope, binary, side string) {
	server := exec.CommandContext(s.Context(), binary, side)
	output, err := server.StdoutPipe()
	s.must(err)
	s.must(server.Start())
	defer func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}()
	var address string
	_, err = fmt.Fscan(output, &address)
	s.must(err)

	var over atomic.Bool
	var probing sync.WaitGroup
	defer probing.Wait()
	defer over.Store(true)
	probing.Go(func() {
		for !over.Load() {
			b.probes.Sent++
			if !probe(address) {
				b.probes.Failed++
			}
			time.Sleep(50 * time.Millisecond)
		}
	})
	b.requests.Sent += burstClients
	b.requests.Failed += connectThenSend(address)
}

// connectThenSend sends nothing until every client has connected, and closes nothing until every one has its answer.
func connectThenSend(address string) (lost int) {
	var answered atomic.Int64
	var connecting, sending, clients sync.WaitGroup
	connecting.Add(burstClients)
	sending.Add(burstClients)
	for range burstClients {
		clients.Go(func() {
			conn, err := net.DialTimeout("tcp", address, 20*time.Second)
			connecting.Done()
			connecting.Wait()
			if err == nil {
				defer conn.Close()
				if get(conn, "/", time.Now().Add(time.Minute)) {
					answered.Add(1)
				}
			}
			sending.Done()
			sending.Wait()
		})
	}
	clients.Wait()
	return burstClients - int(answered.Load())
}

// probe uses a new connection, as the kubelet does.
func probe(address string) (passed bool) {
	deadline := time.Now().Add(probeTimeout)
	conn, err := net.DialTimeout("tcp", address, probeTimeout)
	if err != nil {
		return false
	}
	defer conn.Close()
	return get(conn, "/health/ready", deadline)
}

// get makes one request on conn, with no retry.
func get(conn net.Conn, path string, deadline time.Time) (ok bool) {
	_ = conn.SetDeadline(deadline)
	if _, err := io.WriteString(conn, "GET "+path+" HTTP/1.1\r\nHost: app\r\n\r\n"); err != nil {
		return false
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}
