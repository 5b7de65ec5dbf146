package server

import (
	"sync"
	"sync/atomic"
	"time"
)

// goAwayFrame is the first of the two GOAWAYs of RFC 9113, section 6.8. It names the highest possible stream, so the
// client opens no more, and those on the wire are still served. net/http can send only the kind that refuses them.
const goAwayFrame = "\x00\x00\x08\x07\x00\x00\x00\x00\x00" + "\x7f\xff\xff\xff" + "\x00\x00\x00\x00"

// http2 follows the frames that net/http writes to a connection, so that goAwayFrame can go between two of them.
type http2 struct {
	written, isHTTP2 atomic.Bool
	toldAt           time.Time // belongs to the stop's goroutine

	writing sync.Mutex
	header  []byte // of the frame being written, until it is whole
	payload int    // how much of that frame is still to come
	inBlock bool   // a header block is open, and nothing may interrupt it
	owed    bool   // the GOAWAY waits for its place
}

func (c *conn) Write(p []byte) (int, error) {
	if !c.written.Swap(true) && len(p) > 0 && p[0] == 0 { // the length of a SETTINGS frame, and not "HTTP/1.1"
		c.isHTTP2.Store(true)
		_ = c.SetReadDeadline(time.Time{}) // Go 1.26.6 leaves the header timeout running
	}
	if !c.isHTTP2.Load() {
		return c.Conn.Write(p)
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	n, err := c.Conn.Write(p)
	c.follow(p[:n])
	c.sendOwed()
	return n, err
}

func (h *http2) follow(p []byte) {
	const headerSize, headers, pushPromise, continuation, endHeaders = 9, 0x1, 0x5, 0x9, 0x4
	for len(p) > 0 {
		skip := min(h.payload, len(p))
		take := min(headerSize-len(h.header), len(p)-skip)
		h.payload, h.header, p = h.payload-skip, append(h.header, p[skip:skip+take]...), p[skip+take:]
		if len(h.header) == headerSize {
			kind, flags := h.header[3], h.header[4]
			h.inBlock = (kind == headers || kind == pushPromise || kind == continuation) && flags&endHeaders == 0
			h.payload, h.header = int(h.header[0])<<16|int(h.header[1])<<8|int(h.header[2]), h.header[:0]
		}
	}
}

func (c *conn) sendOwed() {
	if c.owed && c.payload == 0 && len(c.header) == 0 && !c.inBlock {
		c.owed = false
		_, _ = c.Conn.Write([]byte(goAwayFrame))
	}
}

// goAway asks an HTTP/2 client, once, to take its next requests elsewhere.
func (c *conn) goAway() {
	if !c.isHTTP2.Load() || !c.toldAt.IsZero() {
		return
	}
	c.toldAt = time.Now()
	go func() { // the client may not be reading
		c.writing.Lock()
		defer c.writing.Unlock()
		c.owed = true
		c.sendOwed()
	}()
}

// unsettled reports whether an idle connection may have frames on their way: a stream that crossed the GOAWAY, or
// the end of a response, which net/http flushes only after it has called the connection idle.
func (c *conn) unsettled() bool {
	if !c.writing.TryLock() {
		return true
	}
	defer c.writing.Unlock()
	return time.Since(c.toldAt) < 250*time.Millisecond || time.Since(c.since) < time.Second
}
