version: 1
about: >
  Section 5.10 of the CADMAS-CTX paper: the weight of the uncertainty penalty. It gives no figures,
  but says that 0.1 delegates too early in a sparse context and that 1 converges slowly. The
  cases are those of table1.
policies: ["cadmas:gamma=0.5", "cadmas:gamma=0.1", "cadmas:gamma=1"]
measure: misroutes
tasks: 200
contexts:
  easy: {difficulty: easy, dependency: isolated, tool_use: "no"}
  hard: {difficulty: hard, dependency: chained, tool_use: "yes"}
scored: [hard]
cases:
  - name: sparse
    agents:
      specialist: {success: {easy: 0.9, hard: 0.35}, count: 2}
      generalist: {success: {easy: 0.55, hard: 0.4}, generalist: true, warmup: {easy: 200, hard: 200}}
    warmup: {easy: 200}
    mix: {hard: 1}
    from: generalist
  - name: flip, cold start
    agents:
      a: {success: {easy: 0.9, hard: 0.25}}
      b: {success: {easy: 0.25, hard: 0.9}}
      generalist: {success: 0.55, generalist: true}
    mix: {easy: 1, hard: 4}
