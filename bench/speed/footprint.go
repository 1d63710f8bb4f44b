package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// memory fills 10,000 cells: ten agents, a hundred skills, ten contexts.
func (b *bench) memory() error {
	s, err := b.startSidecar("memory")
	if err != nil {
		return err
	}
	defer s.stop()
	header("sidecar and tagger", "resident MB", "anonymous MB")
	time.Sleep(time.Second)
	if err := memoryRow("idle", s); err != nil {
		return err
	}
	peak, err := b.fill(s)
	if err != nil {
		return err
	}
	fmt.Printf("| the most under full load | | %.0f |\n", peak)
	cells, err := s.metric("cadmas_cells")
	if err != nil {
		return err
	}
	if err := memoryRow(fmt.Sprintf("after %d decisions and outcomes, in %.0f cells", *volume, cells), s); err != nil {
		return err
	}
	if err := checkNothingShed(s); err != nil {
		return err
	}
	_ = s.cmd.Process.Kill() // fails only if it has ended
	fmt.Println()
	for _, after := range []string{"kill -9 at full load", "a clean stop"} {
		s.stop()
		start := time.Now()
		if s, err = b.startSidecar("memory"); err != nil {
			return err
		}
		fmt.Printf("Ready in %.2f s after %s.\n", time.Since(start).Seconds(), after)
	}
	s.stop()
	size, err := b.diskUse("memory")
	fmt.Printf("The store takes %s MB.\n", size)
	return err
}

// fill returns the most anonymous memory that it saw, looking every 5,000 steps.
func (b *bench) fill(s *server) (peak float64, err error) {
	var mu sync.Mutex
	learn := learning(givenHandoffs(100, len(contexts)))
	_, err = drive(b.ctx, s.address, times(*volume), func(c *conn, n int) error {
		if n%5000 == 0 {
			now, _ := s.megabytes("Anonymous") // it was read when idle
			mu.Lock()
			peak = max(peak, now)
			mu.Unlock()
		}
		return learn(c, n)
	})
	return peak, err
}

func memoryRow(when string, s *server) error {
	resident, err := s.megabytes("Pss")
	if err != nil {
		return err
	}
	anonymous, err := s.megabytes("Anonymous")
	fmt.Printf("| %s | %.0f | %.0f |\n", when, resident, anonymous)
	return err
}

// disk runs a steady load for many times a short retention.
func (b *bench) disk() error {
	const retention, steps = 10 * time.Second, 10
	s, err := b.startSidecar("disk", "CADMAS_RETENTION="+retention.String())
	if err != nil {
		return err
	}
	defer s.stop()
	header(fmt.Sprintf("at %d decisions and outcomes a second, kept for %s", *rate, retention), "MB on disk")
	length := 2 * time.Duration(*rounds) * *sample
	for i := range steps {
		if _, err := drive(b.ctx, s.address, lasting(length), paced(*rate, learning(b.given), func(int, time.Duration) {})); err != nil {
			return err
		}
		size, err := b.diskUse("disk")
		if err != nil {
			return err
		}
		fmt.Printf("| after %s | %s |\n", time.Duration(i+1)*length, size)
	}
	return nil
}

// diskUse asks du, since Badger's logs are sparse files.
func (b *bench) diskUse(data string) (megabytes string, err error) {
	out, err := exec.CommandContext(b.ctx, "du", "-sm", filepath.Join(b.dir, data)).Output()
	if megabytes, _, _ = strings.Cut(string(out), "\t"); megabytes != "" {
		return megabytes, nil // a file that vanished meanwhile is no failure
	}
	return "", err
}
