version: 1
about: >
  Table 2 of the CADMAS-CTX paper: the flip of table1, with each task's chance of success moved
  by uniform noise. The warm-up, the mix and the generalist's rate are ours.
policies: [cadmas, static, bucket-mean, thompson, adaptive]
measure: misroutes
tasks: 200
contexts:
  easy: {difficulty: easy, dependency: isolated, tool_use: "no"}
  hard: {difficulty: hard, dependency: chained, tool_use: "yes"}
agents:
  a: {success: {easy: 0.9, hard: 0.25}}
  b: {success: {easy: 0.25, hard: 0.9}}
  generalist: {success: 0.55, generalist: true}
warmup: {easy: 180, hard: 20}
mix: {easy: 1, hard: 4}
scored: [hard]
cases:
  - name: no noise
    published: {static: 1.0, bucket-mean: 0.021, thompson: 0.031, cadmas: 0.008}
  - name: noise 0.1
    noise: 0.1
    published: {static: 1.0, bucket-mean: 0.017, thompson: 0.034, cadmas: 0.018}
  - name: noise 0.2
    noise: 0.2
    published: {static: 1.0, bucket-mean: 0.022, thompson: 0.035, cadmas: 0.020}
