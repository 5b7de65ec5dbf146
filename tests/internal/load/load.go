// Package load sends POST requests and counts the ones that fail.
// It speaks HTTP/1.1 on plain connections, since net/http's client retries some failures in silence.
package load

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	requestTimeout = 10 * time.Second
	keptErrors     = 20
)

// A Plan says what load to send.
type Plan struct {
	Path string
	// Fresh clients open a connection for each request. KeepAlive clients keep theirs until told to close it.
	Fresh, KeepAlive int
	// Pause is each client's rest between requests.
	Pause time.Duration
}

// A Count is the outcome of one kind of client's requests.
type Count struct{ Sent, Failed int }

// A Report is the outcome so far.
type Report struct {
	Fresh, KeepAlive Count
	// Errors holds the first few failures.
	Errors []string
}

// A Generator sends one Plan's load.
type Generator struct {
	mu     sync.Mutex
	report Report
}

// Run sends load to a host and port until ctx ends, then waits for the requests in flight.
func (g *Generator) Run(ctx context.Context, address string, plan Plan) {
	var clients sync.WaitGroup
	start := func(number int, connection string, count *Count) {
		request := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nConnection: %s\r\nContent-Length: 2\r\n\r\n{}", plan.Path, address, connection)
		for range number {
			clients.Go(func() {
				c := client{address: address, request: request, reader: bufio.NewReader(nil)}
				defer c.close()
				for ctx.Err() == nil {
					g.record(count, c.post())
					time.Sleep(plan.Pause)
				}
			})
		}
	}
	start(plan.Fresh, "close", &g.report.Fresh)
	start(plan.KeepAlive, "keep-alive", &g.report.KeepAlive)
	clients.Wait()
}

// Report returns the outcome so far.
func (g *Generator) Report() Report {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.report
}

func (g *Generator) record(count *Count, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	count.Sent++
	if err == nil {
		return
	}
	count.Failed++
	if len(g.report.Errors) < keptErrors {
		g.report.Errors = append(g.report.Errors, time.Now().Format(time.RFC3339Nano)+" "+err.Error())
	}
}

type client struct {
	address string
	request []byte
	conn    net.Conn
	reader  *bufio.Reader
}

func (c *client) post() (err error) {
	if c.conn == nil {
		if c.conn, err = net.DialTimeout("tcp", c.address, requestTimeout); err != nil {
			return err
		}
		c.reader.Reset(c.conn)
	}
	reusable, err := c.exchange()
	if !reusable || err != nil {
		c.close()
	}
	return err
}

func (c *client) exchange() (reusable bool, err error) {
	if err := c.conn.SetDeadline(time.Now().Add(requestTimeout)); err != nil {
		return false, err
	}
	if _, err := c.conn.Write(c.request); err != nil {
		return false, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return false, err
	}
	defer func() { _ = response.Body.Close() }()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return false, err
	}
	if response.StatusCode != http.StatusOK {
		return false, errors.New(response.Status)
	}
	if response.Close {
		// Letting the server close first keeps TIME_WAIT from using up this side's ports.
		_, _ = c.reader.Peek(1)
	}
	return !response.Close, nil
}

func (c *client) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}
