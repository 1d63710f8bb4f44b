version: 1
about: >
  Table 6 of the CADMAS-CTX paper: misroutes while one specialist drifts. The fixed orchestrator
  is cadmas:batch=20, and the paper's own system is cadmas:beliefs=local under a rotating holder.
  The paper gives the drift's timing and the 500 tasks. The other agents' rates, the wave's
  height and the warm-up are ours.
policies: [cadmas, "cadmas:beliefs=local", "cadmas:batch=20", thompson, adaptive, "adaptive:batch=20"]
measure: misroutes
tasks: 500
from: rotating
warmup: {any: 20}
agents:
  generalist: {success: 0.6, generalist: true}
  weak: {success: 0.4, count: 3}
cases:
  - name: sudden shift
    agents:
      drifter: {success: 0.9, changes: [{at: 250, success: 0.2}]}
    published: {"cadmas:batch=20": 0.185, "cadmas:beliefs=local": 0.042}
  - name: gradual decay
    agents:
      drifter: {success: 0.9, changes: [{at: 0, over: 500, success: 0}]}
    published: {"cadmas:batch=20": 0.142, "cadmas:beliefs=local": 0.061}
  - name: oscillation
    agents:
      drifter: {success: 0.55, wave: {amplitude: 0.35, period: 100}}
    published: {"cadmas:batch=20": 0.224, "cadmas:beliefs=local": 0.083}
