version: 1
about: >
  Table 1 of the CADMAS-CTX paper: misroutes when the best agent flips with the context, and
  when a context is new to the specialists. The paper gives the specialists' rates, the sparse
  rates and the 200 tasks. The warm-ups, the mix and the generalist's 0.55 are ours.
policies: [cadmas, static, bucket-mean, thompson, monolithic, adaptive, "adaptive:explore=false"]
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
  - name: flip
    published: {static: 1.0, bucket-mean: 0.011, thompson: 0.009, cadmas: 0.007}
  - name: sparse
    about: Only the generalist, which holds the tasks, has worked in the hard context.
    agents:
      a: {success: {easy: 0.9, hard: 0.35}}
      b: {success: {easy: 0.9, hard: 0.35}}
      generalist: {success: {easy: 0.55, hard: 0.4}, generalist: true, warmup: {easy: 200, hard: 200}}
    warmup: {easy: 200}
    mix: {hard: 1}
    from: generalist
    published: {static: 1.0, bucket-mean: 0.136, thompson: 0.045, cadmas: 0.0}
  - name: flip, short warm-up
    about: Not in the paper. Each agent has tried five hard tasks.
    warmup: {easy: 45, hard: 5}
  - name: flip, cold start
    about: Not in the paper.
    warmup: {}
