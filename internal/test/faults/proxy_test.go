//go:build unix

package faults

import (
	"context"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
)

// mode is what a proxy does with traffic.
type mode int32

const (
	passing mode = iota
	// partitioned swallows everything. A connection that lost a byte stays silent for good.
	partitioned
	// refusing ends every connection that is made or used.
	refusing
	// droppingReplies delivers each call that asks for a grant, and swallows its reply.
	droppingReplies
)

var asksForAGrant = regexp.MustCompile(`\.(acquire|claim_idle)`).Match

// proxy is the network between clients and a server, on a loopback port.
type proxy struct {
	addr    string
	target  atomic.Pointer[string]
	mode    atomic.Int32
	dropped atomic.Int64 // reads that were not passed on
}

func newProxy(t *testing.T, to *server) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.OK(t, err)
	p := &proxy{addr: listener.Addr().String()}
	p.redirect(to)
	ctx, cancel := context.WithCancel(context.Background())
	var links sync.WaitGroup
	links.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			links.Go(func() { p.link(ctx, conn) })
		}
	})
	t.Cleanup(func() {
		cancel()
		_ = listener.Close()
		links.Wait()
	})
	return p
}

func (p *proxy) url() string { return databaseURL(p.addr) }
func (p *proxy) set(m mode)  { p.mode.Store(int32(m)) }

// redirect sends new connections to another server, as a changed DNS record does.
func (p *proxy) redirect(to *server) { p.target.Store(&to.addr) }

func (p *proxy) link(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", *p.target.Load())
	if err != nil {
		return
	}
	hangUp := func() { _, _ = client.Close(), server.Close() }
	defer context.AfterFunc(ctx, hangUp)()

	var silent, mute atomic.Bool // in both directions; towards the client
	pump := func(from, to net.Conn) {
		buf := make([]byte, 16<<10)
		for {
			n, err := from.Read(buf)
			m := mode(p.mode.Load())
			if m == partitioned {
				silent.Store(true)
			}
			switch {
			case err != nil && from == server && silent.Load():
				return // the client does not hear of that either
			case err != nil:
				hangUp()
				return
			case m == refusing:
				p.dropped.Add(1)
				hangUp()
			case silent.Load(), from == server && mute.Load():
				p.dropped.Add(1)
			default:
				if m == droppingReplies && asksForAGrant(buf[:n]) {
					mute.Store(true)
				}
				_, _ = to.Write(buf[:n]) // a broken connection also fails its next read
			}
		}
	}
	var replies sync.WaitGroup
	replies.Go(func() { pump(server, client) })
	pump(client, server)
	replies.Wait()
}
