package main

import (
	"fmt"
	"time"
)

func (b *bench) latency() error {
	peer, err := b.startPeer()
	if err != nil {
		return err
	}
	defer peer.stop()
	s, err := b.warmSidecar("latency")
	if err != nil {
		return err
	}
	defer s.stop()
	count := int(sample.Seconds() * float64(*rounds**rate))
	header(fmt.Sprintf("at %d a second", *rate), "p50", "p99", "the echo's p50", "p99")
	for _, l := range b.loads() {
		bodies, err := l.bodies(s, count)
		if err != nil {
			return err
		}
		echoed, err := b.delays(peer, count, posting(echo, bodies))
		if err != nil {
			return err
		}
		ours, err := b.delays(s, count, posting(l.path, bodies))
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %s |\n", l.name, ours, echoed)
	}
	return nil
}

// delays returns the p50 and p99 as two cells of a table.
func (b *bench) delays(s *server, count int, take step) (string, error) {
	all := make([]time.Duration, count)
	_, err := drive(b.ctx, s.address, times(count), paced(*rate, take, func(n int, delay time.Duration) { all[n] = delay }))
	return milliseconds(quantile(all, 0.5)) + " | " + milliseconds(quantile(all, 0.99)), err
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
