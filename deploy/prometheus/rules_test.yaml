# Each case has a series that should raise the alert, and others that should not.
rule_files: [rules.yaml]

tests:
  - name: the guard raises one alert for a whole fleet
    interval: 1m
    input_series:
      - {series: 'cadmas_guard_tripped{namespace="shop", instance="a"}', values: 0 1 1}
      - {series: 'cadmas_guard_tripped{namespace="shop", instance="b"}', values: 0 1 1}
      - {series: 'cadmas_guard_tripped{namespace="calm", instance="a"}', values: 0 0 0}
    alert_rule_test:
      - alertname: CadmasGuardTripped
        eval_time: 2m
        exp_alerts:
          - exp_labels: {namespace: shop, severity: critical}
            exp_annotations: {summary: "The guard has stopped routing in shop. Run `sidecar lift` to see why."}

  - name: an agent's first change and a later one each raise an alert that ends
    interval: 1m
    input_series:
      - {series: 'cadmas_alerts_total{namespace="shop", agent="ada", kind="agent_worse"}', values: _x10 1x29 2x30}
      - {series: 'cadmas_alerts_total{namespace="shop", agent="bob", kind="agent_better"}', values: _x10 1x29 2x30}
      - {series: 'cadmas_alerts_total{namespace="missed", agent="cy", kind="agent_worse"}', values: 1x44 stale 1x30}
    alert_rule_test:
      - alertname: CadmasAgentGotWorse
        eval_time: 16m
        exp_alerts: &worse
          - exp_labels: {namespace: shop, agent: ada, severity: warning}
            exp_annotations: {summary: "ada has got worse in shop. The sidecar's log says at what."}
      - {alertname: CadmasAgentGotWorse, eval_time: 30m, exp_alerts: []}
      - {alertname: CadmasAgentGotWorse, eval_time: 41m, exp_alerts: *worse}
      - {alertname: CadmasAgentGotWorse, eval_time: 60m, exp_alerts: []}

  - name: a fall in success counts only where there are enough scores
    interval: 5m
    input_series:
      - {series: 'cadmas_scored_total{namespace="shop"}', values: 0+20x60}
      - {series: 'cadmas_score_total{namespace="shop"}', values: 0+18x48 876+12x11}
      - {series: 'cadmas_scored_total{namespace="steady"}', values: 0+20x60}
      - {series: 'cadmas_score_total{namespace="steady"}', values: 0+12x60}
      - {series: 'cadmas_scored_total{namespace="quiet"}', values: 0+4x60}
      - {series: 'cadmas_score_total{namespace="quiet"}', values: 0+4x48 192x11}
    alert_rule_test:
      - {alertname: CadmasSuccessFell, eval_time: 4h, exp_alerts: []}
      - alertname: CadmasSuccessFell
        eval_time: 5h
        exp_alerts:
          - exp_labels: {namespace: shop, severity: warning}
            exp_annotations: {summary: First attempts in shop succeed less often than over the last day.}

  - name: wrong turns count, and other misdelegations do not
    interval: 1m
    input_series:
      - {series: 'cadmas_requests_total{namespace="shop"}', values: 0+10x60}
      - {series: 'cadmas_misdelegations_total{namespace="shop", cause="wrong_specialist"}', values: 0+2x60}
      - {series: 'cadmas_requests_total{namespace="pool"}', values: 0+10x60}
      - {series: 'cadmas_misdelegations_total{namespace="pool", cause="framework_choice"}', values: 0+2x60}
      - {series: 'cadmas_requests_total{namespace="quiet"}', values: 0+1x60}
      - {series: 'cadmas_misdelegations_total{namespace="quiet", cause="wrong_specialist"}', values: 0+1x60}
    alert_rule_test:
      - alertname: CadmasManyWrongTurns
        eval_time: 1h
        exp_alerts:
          - exp_labels: {namespace: shop, severity: warning}
            exp_annotations: {summary: Over a tenth of the requests in shop go to the wrong specialist.}

  - name: costs raise an alert only if they stay high
    interval: 1m
    input_series:
      - {series: 'cadmas_budget_overspend{namespace="shop"}', values: 300+10x40}
      - {series: 'cadmas_budget_overspend{namespace="repaid"}', values: 400-10x40}
    alert_rule_test:
      - {alertname: CadmasOverBudget, eval_time: 15m, exp_alerts: []}
      - alertname: CadmasOverBudget
        eval_time: 35m
        exp_alerts:
          - exp_labels: {namespace: shop, severity: warning}
            exp_annotations: {summary: shop is over its budget. Check that its cheapest agent fits.}

  - name: a sidecar that is down or degraded raises an alert, and a restart does not
    interval: 1m
    input_series:
      - {series: 'up{job="cadmas", instance="a"}', values: 0x10}
      - {series: 'up{job="cadmas", instance="b"}', values: 1x7 0 0 0}
      - {series: 'up{job="other", instance="c"}', values: 0x10}
      - {series: 'cadmas_healthy{instance="d", part="disk"}', values: 0x10}
      - {series: 'cadmas_healthy{instance="d", part="tagger"}', values: 1x10}
    alert_rule_test:
      - alertname: CadmasDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: cadmas, instance: a, severity: critical}
            exp_annotations: {summary: "a does not answer, so its callers keep their framework's choices."}
      - alertname: CadmasDegraded
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: d, part: disk, severity: warning}
            exp_annotations: {summary: The disk of d does not work. /readyz says why.}
