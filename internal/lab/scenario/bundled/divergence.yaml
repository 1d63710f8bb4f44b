version: 1
about: >
  Section 5.5 of the CADMAS-CTX paper: how far observers' beliefs in one peer drift apart when each
  keeps its own. The figure is the widest gap between two observers at the end, averaged over
  peers and contexts. The team, the warm-up and the lengths are ours.
policies: ["cadmas:beliefs=local", "adaptive:beliefs=local", cadmas]
measure: divergence
from: rotating
contexts:
  easy: {difficulty: easy, dependency: isolated, tool_use: "no"}
  hard: {difficulty: hard, dependency: chained, tool_use: "yes"}
agents:
  a: {success: {easy: 0.9, hard: 0.25}}
  b: {success: {easy: 0.25, hard: 0.9}}
  generalist: {success: 0.55, generalist: true}
warmup: {easy: 180, hard: 20}
published: {"cadmas:beliefs=local": 0.08}
cases:
  - {name: 200 tasks, tasks: 200}
  - {name: "1,000 tasks", tasks: 1000}
