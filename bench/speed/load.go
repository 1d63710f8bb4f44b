package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const connections = 32

// conn is a kept-alive connection. It does less than http.Client, whose cost on
// the same cores would hide the difference between two servers.
type conn struct {
	net.Conn
	reader  *bufio.Reader
	request []byte
	answer  bytes.Buffer
}

// post returns the answer, which is valid until the next call. Any status but
// 200 is an error, so that no refusal counts as speed.
func (c *conn) post(path string, body []byte) ([]byte, error) {
	c.request = fmt.Appendf(c.request[:0], "POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		path, len(body), body)
	if _, err := c.Write(c.request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.answer.Reset()
	if _, err := c.answer.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s: %s", path, response.Status, c.answer.Bytes())
	}
	return c.answer.Bytes(), nil
}

// step makes the nth request of a load.
type step func(c *conn, n int) error

// posting is the step that sends the bodies in turn.
func posting(path string, bodies [][]byte) step {
	return func(c *conn, n int) error {
		_, err := c.post(path, bodies[n%len(bodies)])
		return err
	}
}

// learning is the step that makes a handoff and reports its outcome.
func learning(bodies [][]byte) step {
	return func(c *conn, n int) error {
		decision, err := c.post(handoffs, bodies[n%len(bodies)])
		if err == nil {
			_, err = c.post(outcomes, outcomeOf(n, decision))
		}
		return err
	}
}

// drive takes steps on all connections while more says so, and returns how many
// it took each second.
func drive(ctx context.Context, address string, more func(n int) bool, take step) (perSecond float64, err error) {
	var next, taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for range connections {
		group.Go(func() error {
			socket, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			defer socket.Close()
			c := &conn{Conn: socket, reader: bufio.NewReader(socket)}
			for n := int(next.Add(1) - 1); more(n) && ctx.Err() == nil; n = int(next.Add(1) - 1) {
				if err := take(c, n); err != nil {
					return err
				}
				taken.Add(1)
			}
			return ctx.Err()
		})
	}
	err = group.Wait()
	return float64(taken.Load()) / time.Since(start).Seconds(), err
}

func lasting(d time.Duration) func(int) bool {
	end := time.Now().Add(d)
	return func(int) bool { return time.Now().Before(end) }
}

func times(count int) func(int) bool { return func(n int) bool { return n < count } }

// paced gives the nth step a time of its own, at a fixed rate. Its delay counts
// from then if the connection was still busy, so a stall is charged to every
// request that it holds up.
func paced(perSecond int, take step, note func(n int, delay time.Duration)) step {
	start := time.Now()
	return func(c *conn, n int) error {
		due := start.Add(time.Duration(n) * time.Second / time.Duration(perSecond))
		if wait := time.Until(due); wait > 0 {
			time.Sleep(wait)
			due = time.Now()
		}
		err := take(c, n)
		note(n, time.Since(due))
		return err
	}
}
