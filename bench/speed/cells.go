package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// manyCells is ten agents in ten contexts of 2,000 skills.
const manyCells = 200_000

// cells measures what grows with the number of cells: memory, a start and an export.
func (b *bench) cells() error {
	s, err := b.startSidecar("cells")
	if err != nil {
		return err
	}
	defer func() { s.stop() }()
	_, err = drive(b.ctx, s.address, times(manyCells), func(c *conn, n int) error {
		context, _ := json.Marshal(contexts[n/agents%len(contexts)]) // plain data always encodes
		_, err := c.post(outcomes, fmt.Appendf(nil, `{"agent":%q,"task":{"skill":"skill-%d","context":%s},"success":%t}`,
			agentName(n%agents), n/agents/len(contexts), context, n%3 > 0))
		return err
	})
	if err != nil {
		return err
	}
	header(fmt.Sprintf("with %d cells", manyCells), "seconds", "seconds of processor", "anonymous MB afterwards")
	row := func(name string, started time.Time, cpuBefore float64) error {
		took, cpu := time.Since(started).Seconds(), s.cpuSeconds()-cpuBefore
		megabytes, err := s.megabytes("Anonymous")
		fmt.Printf("| %s | %.1f | %.1f | %.0f |\n", name, took, cpu, megabytes)
		return err
	}
	started, cpu := time.Now(), s.cpuSeconds()
	time.Sleep(10 * *sample)
	if err := row("at rest, after learning them", started, cpu); err != nil {
		return err
	}
	s.stop()
	started = time.Now()
	if s, err = b.startSidecar("cells"); err != nil {
		return err
	}
	if err := row("a start", started, 0); err != nil {
		return err
	}
	started, cpu = time.Now(), s.cpuSeconds()
	response, err := http.Get("http://" + s.address + "/v1/export")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return err
	}
	return row("an export", started, cpu)
}
