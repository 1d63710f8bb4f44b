package service

import (
	"cadmas/internal/contract"
	"cadmas/internal/ledger"
)

// passMark is the least score that is a success.
const passMark = 0.5

// assess gives an outcome its verdict, from the evidence before it.
func (s *Service) assess(_ *ledger.State, c *credit) contract.Finding {
	switch {
	case c.Status == contract.Unavailable:
		return contract.Finding{Verdict: contract.VerdictOutage}
	case c.Status == contract.Cancelled:
		return contract.Finding{Verdict: contract.VerdictCancelled}
	case c.Status == contract.Declined:
		return contract.Finding{Verdict: contract.VerdictMisdelegation, Cause: contract.CauseHandedBack}
	case *c.Score >= passMark:
		return contract.Finding{Verdict: contract.VerdictSuccess}
	}
	return contract.Finding{Verdict: contract.VerdictFailure}
}
