package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/query"
)

const (
	// After a search for surges, the next waits surgePause, and surgeRest times as long as the search took.
	surgePause = time.Second
	surgeRest  = 100
	// alertAgainAfter is how long one wrong turn raises no second alert.
	alertAgainAfter = 24 * time.Hour
)

// alertSurges looks for new and rising wrong turns in the namespaces that have had one, until ctx ends.
func (s *Service) alertSurges(ctx context.Context) {
	alerted := map[[4]string]time.Time{}
	for pause := surgePause; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		began := time.Now()
		maps.DeleteFunc(alerted, func(_ [4]string, at time.Time) bool { return began.Sub(at) > alertAgainAfter })
		for name := range s.wrongTurnsIn.Range {
			s.wrongTurnsIn.Delete(name)
			namespace := name.(string)
			surges, err := s.Surges(namespace)
			if err != nil {
				s.log.Warn("could not look for rising wrong turns", "namespace", namespace, "error", err)
			}
			for _, surge := range surges {
				if key := [4]string{namespace, surge.From, surge.Agent, surge.BetterAgent}; alerted[key].IsZero() {
					alerted[key] = began
					s.hub.Alert(ctx, alertOf(namespace, surge))
				}
			}
		}
		pause = surgePause + min(surgeRest*time.Since(began), time.Minute)
	}
}

func alertOf(namespace string, s query.Surge) contract.Alert {
	a := contract.Alert{Namespace: namespace, Kind: contract.AlertNewWrongTurn, From: s.From, Agent: s.Agent, BetterAgent: s.BetterAgent}
	kind, before := "new", ""
	if s.Earlier > 0 {
		a.Kind, kind, before = contract.AlertRisingWrongTurn, "rising", fmt.Sprintf(", against %d in the %d before", s.Earlier, s.EarlierRequests)
	}
	a.Message = fmt.Sprintf("A wrong turn is %s: %s sends %s what is the job of %s. That happened %d times in the last %d requests%s.",
		kind, s.From, s.Agent, cmp.Or(s.BetterAgent, "nobody"), s.Recent, s.Requests, before)
	return a
}
