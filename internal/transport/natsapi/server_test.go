package natsapi

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go/micro"

	"cadmas/internal/broker"
)

func TestOverloadAndPanicsAreRefusedAndHoldUpNothingElse(t *testing.T) {
	s, log := broker.DefaultSettings(), slog.New(slog.DiscardHandler)
	s.URL, s.Listen, s.Concurrency = "embedded", "127.0.0.1:0", 2
	b, err := broker.Connect(s, broker.Options{Log: log})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	entered, release, answers := make(chan bool), make(chan bool), make(chan string)
	stop, err := serve(s, Parts{Conn: b.Conn, Log: log}, map[string]operation{
		"slow":   func(context.Context, []byte) (any, error) { entered <- true; return <-release, nil },
		"broken": func(context.Context, []byte) (any, error) { panic("a bug") },
	})
	if err != nil {
		t.Fatal(err)
	}
	problem := func(name string) string {
		reply, err := b.Conn.Request("cadmas.v1."+name, nil, time.Minute)
		if err != nil {
			return err.Error()
		}
		return reply.Header.Get(micro.ErrorHeader)
	}
	for range s.Concurrency {
		go func() { answers <- problem("slow") }()
		<-entered
	}
	for name, want := range map[string]string{"slow": "overloaded", "broken": "internal"} {
		if got := problem(name); got != want {
			t.Errorf("%s got %q, want %q", name, got, want)
		}
	}
	close(release)
	stop()
	for range s.Concurrency {
		if got := <-answers; got != "" {
			t.Errorf("a request that was under way got %q", got)
		}
	}
}
