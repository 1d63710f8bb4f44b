version: 1
about: >
  Table 7 of the CADMAS-CTX paper, which ran real agents on SWE-bench Lite, as a simulation:
  success while the tagger errs. The mix and three rates come from its Table 5. The reasoner's
  rate on isolated tasks and the warm-up are ours.
policies: [cadmas, static, adaptive]
measure: success
seeds: 100
tasks: 300
contexts:
  isolated: {dependency: isolated}
  chained: {dependency: chained}
agents:
  fast-editor: {success: {isolated: 0.335, chained: 0.084}}
  deep-reasoner: {success: {isolated: 0.22, chained: 0.248}}
warmup: {isolated: 60, chained: 40}
mix: {isolated: 185, chained: 115}
cases:
  - {name: all tags right, published: {cadmas: 0.328}}
  - {name: 85% right, mistagged: 0.15, published: {cadmas: 0.314, static: 0.223}}
  - {name: 70% right, mistagged: 0.3, published: {cadmas: 0.295}}
  - {name: 50% right, mistagged: 0.5, published: {cadmas: 0.218}}
