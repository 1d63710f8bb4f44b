package natsapi

import (
	"encoding/json"
	"errors"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"go.opentelemetry.io/otel/propagation"

	"cadmas/internal/contract"
)

// idleWorkers is how many goroutines wait for each subject's next request.
const idleWorkers = 64

// Handle gives each request a goroutine, since micro passes them on one at a time.
func (e *endpoint) Handle(r micro.Request) {
	if e.underWay.Load() >= e.limit {
		e.fail(r, contract.Overloaded.Errorf("%d requests on this subject are under way; try again shortly, or add sidecars", e.limit))
		return
	}
	if !e.open.TryRLock() {
		e.fail(r, contract.Overloaded.Errorf("this sidecar is stopping; send the request again"))
		return
	}
	e.underWay.Add(1)
	select {
	case e.next <- r:
	default:
		go e.work(r)
	}
}

// work stays for further requests, since growing a new goroutine's stack costs
// about a sixth of the sidecar's processor time.
func (e *endpoint) work(r micro.Request) {
	for more := true; more; e.idle.Add(-1) {
		e.serve(r)
		if more = e.idle.Add(1) <= idleWorkers; more {
			r, more = <-e.next
		}
	}
}

func (e *endpoint) serve(r micro.Request) {
	defer e.open.RUnlock()
	body, err := e.answer(r)
	e.underWay.Add(-1)
	if err == nil {
		err = e.reply(r, body, nil)
	}
	if errors.Is(err, nats.ErrMaxPayload) {
		err = contract.LimitExceeded.Errorf("the answer is larger than the NATS server's max_payload; raise that, or use HTTP")
	}
	if err != nil {
		e.fail(r, err)
	}
}

func (e *endpoint) answer(r micro.Request) (body []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			e.Log.Error("a request panicked", "cause", cause, "stack", string(debug.Stack()))
			err = errors.New("the sidecar met a bug; its log has the details")
		}
	}()
	// NATS keeps the case of header names, and clients differ in it.
	carrier := propagation.MapCarrier{}
	for name := range r.Headers() {
		carrier[strings.ToLower(name)] = r.Headers().Get(name)
	}
	answer, err := e.call(propagation.TraceContext{}.Extract(e.ctx, carrier), r.Data())
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

func (e *endpoint) fail(r micro.Request, err error) {
	problem := contract.ProblemOf(err)
	e.problems.Add(1)
	if e.Metrics.Problem(problem.Code); contract.Internal.Is(problem) {
		e.Log.Error("a request failed", "subject", r.Subject(), "error", problem)
	}
	body, _ := json.Marshal(problem) // it is strings and a number
	_ = e.reply(r, body, nats.Header{
		micro.ErrorCodeHeader: {strconv.Itoa(problem.Status)},
		micro.ErrorHeader:     {problem.Code},
		"Content-Type":        {"application/problem+json"},
	})
}

// reply goes round micro, whose requests cannot be answered from another
// goroutine without a race. A sender that named no inbox wants no answer.
func (e *endpoint) reply(r micro.Request, body []byte, header nats.Header) error {
	if r.Reply() == "" {
		return nil
	}
	return e.Conn.PublishMsg(&nats.Msg{Subject: r.Reply(), Header: header, Data: body})
}
