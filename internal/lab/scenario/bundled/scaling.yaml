version: 1
about: >
  Section 5.5 of the CADMAS-CTX paper: the flip of table1 among 2 to 20 agents. The paper puts
  cadmas "below 1.5%" at 20. The further agents' rates, from 0.25 to 0.65, and the warm-up are ours.
policies: [cadmas, bucket-mean, thompson, adaptive]
measure: misroutes
tasks: 200
contexts:
  easy: {difficulty: easy, dependency: isolated, tool_use: "no"}
  hard: {difficulty: hard, dependency: chained, tool_use: "yes"}
agents:
  a: {success: {easy: 0.9, hard: 0.25}}
  b: {success: {easy: 0.25, hard: 0.9}}
warmup: {easy: 180, hard: 20}
mix: {easy: 1, hard: 4}
scored: [hard]
cases:
  - name: 2 agents
  - name: 5 agents
    agents: {other: {success: 0.45, spread: 0.2, count: 3}}
  - name: 10 agents
    agents: {other: {success: 0.45, spread: 0.2, count: 8}}
  - name: 20 agents
    agents: {other: {success: 0.45, spread: 0.2, count: 18}}
    published: {thompson: 0.128, cadmas: 0.015}
