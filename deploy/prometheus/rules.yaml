# Alerts for Cadmas. Name this file in Prometheus's rule_files, and the scrape job cadmas.
# To test it: promtool test rules rules_test.yaml
groups:
  - name: cadmas-routing
    # Every sidecar of a fleet has the same gauges, so these take the highest.
    rules:
      - alert: CadmasGuardTripped
        expr: max by (namespace) (cadmas_guard_tripped) == 1
        labels: {severity: critical}
        annotations:
          summary: The guard has stopped routing in {{ $labels.namespace }}. Run `sidecar lift` to see why.

      - alert: CadmasAgentGotWorse
        # A counter first appears with the value 1, which increase() does not see.
        expr: |
          sum by (namespace, agent) (
              increase(cadmas_alerts_total{kind="agent_worse"}[15m]) > 0
            or
              cadmas_alerts_total{kind="agent_worse"} unless last_over_time(cadmas_alerts_total[1d] offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} has got worse in {{ $labels.namespace }}. The sidecar's log says at what."

      - alert: CadmasSuccessFell
        # The last hour, with at least 100 scores, is ten points below the day before it.
        expr: |
          (
              sum by (namespace) (increase(cadmas_score_total[1d] offset 1h)) / sum by (namespace) (increase(cadmas_scored_total[1d] offset 1h))
            -
              sum by (namespace) (increase(cadmas_score_total[1h])) / sum by (namespace) (increase(cadmas_scored_total[1h]))
          ) > 0.1
          and sum by (namespace) (increase(cadmas_scored_total[1h])) >= 100
          and sum by (namespace) (increase(cadmas_scored_total[1d] offset 1h)) >= 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: First attempts in {{ $labels.namespace }} succeed less often than over the last day.

      - alert: CadmasManyWrongTurns
        expr: |
          (
              sum by (namespace) (increase(cadmas_misdelegations_total{cause="wrong_specialist"}[1h]))
            /
              (sum by (namespace) (increase(cadmas_requests_total[1h])) >= 100)
          ) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the requests in {{ $labels.namespace }} go to the wrong specialist.

      - alert: CadmasOverBudget
        expr: max by (namespace) (cadmas_budget_overspend) > 200
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }} is over its budget. Check that its cheapest agent fits."

  - name: cadmas-sidecar
    rules:
      - alert: CadmasDown
        expr: up{job="cadmas"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, so its callers keep their framework's choices."

      - alert: CadmasDegraded
        expr: cadmas_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.part }} of {{ $labels.instance }} does not work. /readyz says why.
