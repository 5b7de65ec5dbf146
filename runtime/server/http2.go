package server

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"
)

// goAwayFrame is the first of the two GOAWAYs of RFC 9113, section 6.8. It names the highest possible stream, so the
// client opens no more, and those on the wire are still served. net/http can send only the kind that refuses them.
const goAwayFrame = "\x00\x00\x08\x07\x00\x00\x00\x00\x00" + "\x7f\xff\xff\xff" + "\x00\x00\x00\x00"

// A frame's header is three bytes of length, its type, its flags, and four bytes of stream ID.
const (
	frameHeaderSize  = 9
	typeHeaders      = 0x1
	typePushPromise  = 0x5
	typeGoAway       = 0x7
	typeContinuation = 0x9
	flagEndHeaders   = 0x4
)

// http2 follows the frames that net/http writes to a connection, so that goAwayFrame can go between two of them.
type http2 struct {
	written atomic.Bool
	isHTTP2 atomic.Bool
	toldAt  time.Time // of the stop's call to goAway

	writing  sync.Mutex
	header   []byte // of the frame being written, until it is whole
	payload  int    // how much of that frame is still to come
	inBlock  bool   // a header block is open, and nothing may interrupt it
	owed     bool   // our GOAWAY waits for its place
	goneAway bool   // net/http has sent its own, and no later one may name a higher stream
}

// Write tells the protocol by the server's first byte: SETTINGS begin with a zero, and HTTP/1 with a letter.
func (c *conn) Write(p []byte) (int, error) {
	if len(p) > 0 && !c.written.Swap(true) && p[0] == 0 {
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

// follow keeps its place among the frames, which a write may cut anywhere.
func (h *http2) follow(p []byte) {
	for len(p) > 0 {
		skipped := min(h.payload, len(p))
		h.payload -= skipped
		p = p[skipped:]

		taken := min(frameHeaderSize-len(h.header), len(p))
		h.header = append(h.header, p[:taken]...)
		p = p[taken:]
		if len(h.header) < frameHeaderSize {
			return
		}
		switch h.header[3] {
		case typeHeaders, typePushPromise, typeContinuation:
			h.inBlock = h.header[4]&flagEndHeaders == 0
		case typeGoAway:
			h.goneAway = true
		}
		h.payload = int(binary.BigEndian.Uint32(h.header) >> 8)
		h.header = h.header[:0]
	}
}

func (c *conn) sendOwed() {
	betweenFrames := c.payload == 0 && len(c.header) == 0 && !c.inBlock
	if c.owed && betweenFrames && !c.goneAway {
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

// unsettled reports whether an idle connection may have frames on their way.
func (c *conn) unsettled() bool {
	if !c.writing.TryLock() {
		return true
	}
	defer c.writing.Unlock()
	streamMayCrossGoAway := time.Since(c.toldAt) < 250*time.Millisecond
	flushMayBePending := time.Since(c.since) < time.Second // net/http calls a connection idle before its last flush
	return streamMayCrossGoAway || flushMayBePending
}
