version: 1
about: >
  Section 5.10 of the CADMAS-CTX paper, which ran real agents on GAIA, as a simulation: 3 contexts
  against the same 3 each split in four by a label that means nothing. The mix and the 165 tasks
  are the paper's. The rates are ours, chosen near its Table 4, and so is the warm-up.
policies: [cadmas, static, adaptive]
measure: success
seeds: 100
tasks: 165
contexts:
  level1: {difficulty: easy}
  level2: {difficulty: medium}
  level3: {difficulty: hard}
agents:
  coder: {success: {level1: 0.49, level2: 0.25, level3: 0.05}}
  searcher: {success: {level1: 0.35, level2: 0.45, level3: 0.07}}
  generalist: {success: {level1: 0.35, level2: 0.3, level3: 0.18}, generalist: true}
warmup: {level1: 20, level2: 20, level3: 20}
mix: {level1: 54, level2: 25, level3: 86}
cases:
  - {name: 3 contexts, published: {cadmas: 0.442, static: 0.381}}
  - {name: 12 contexts, split: 4, published: {cadmas: 0.395}}
