version: 1
about: Nine worlds that each trouble a learner in another way, all from a cold start.
policies: [adaptive, thompson, cadmas, bucket-mean, static]
seeds: 20
cases:
  - name: flip
    about: The best agent depends on the context.
    tasks: 400
    agents:
      a: {success: {x: 0.9, y: 0.25}}
      b: {success: {x: 0.25, y: 0.9}}
      generalist: {success: 0.55, generalist: true}
  - name: hidden-best
    about: Three decent agents hide a far better one.
    tasks: 1000
    agents: {a: {success: 0.7}, b: {success: 0.65}, c: {success: 0.6}, d: {success: 0.9}}
  - name: sudden
    about: The best agent breaks halfway.
    tasks: 500
    agents:
      drifter: {success: 0.9, changes: [{at: 250, success: 0.2}]}
      generalist: &generalist {success: 0.6, generalist: true}
      weak: &weak {success: 0.4, count: 3}
  - name: gradual
    about: The best agent fades to nothing.
    tasks: 500
    agents:
      drifter: {success: 0.9, changes: [{at: 0, over: 500, success: 0}]}
      generalist: *generalist
      weak: *weak
  - name: oscillation
    about: One agent swings between best and worst.
    tasks: 500
    agents:
      drifter: {success: 0.55, wave: {amplitude: 0.35, period: 100}}
      generalist: *generalist
      weak: *weak
  - name: recovery
    about: The best agent breaks for 100 tasks.
    tasks: 1000
    agents:
      drifter: {success: 0.9, changes: [{at: 200, success: 0.1}, {at: 300, success: 0.9}]}
      generalist: *generalist
      weak: *weak
  - name: late-drop
    about: The best agent breaks after 2,000 good tasks.
    tasks: 3000
    agents:
      drifter: {success: 0.9, changes: [{at: 2000, success: 0.2}]}
      generalist: *generalist
      weak: *weak
  - name: no-context
    about: Twelve contexts that make no difference.
    tasks: 600
    split: 12
    agents: {a: {success: 0.8}, b: {success: 0.6}, c: {success: 0.5}}
  - name: crowd
    about: Twenty agents, one of which excels in each context.
    tasks: 1000
    agents:
      a0: {success: {x: 0.653, y: 0.543}}
      a1: {success: {x: 0.583, y: 0.652}}
      a2: {success: {x: 0.330, y: 0.518}}
      a3: {success: {x: 0.900, y: 0.636}}
      a4: {success: {x: 0.486, y: 0.285}}
      a5: {success: {x: 0.406, y: 0.697}}
      a6: {success: {x: 0.252, y: 0.360}}
      a7: {success: {x: 0.675, y: 0.425}}
      a8: {success: {x: 0.304, y: 0.358}}
      a9: {success: {x: 0.654, y: 0.368}}
      a10: {success: {x: 0.414, y: 0.514}}
      a11: {success: {x: 0.603, y: 0.900}}
      a12: {success: {x: 0.241, y: 0.487}}
      a13: {success: {x: 0.218, y: 0.247}}
      a14: {success: {x: 0.295, y: 0.547}}
      a15: {success: {x: 0.342, y: 0.545}}
      a16: {success: {x: 0.282, y: 0.259}}
      a17: {success: {x: 0.212, y: 0.553}}
      a18: {success: {x: 0.630, y: 0.310}}
      a19: {success: {x: 0.319, y: 0.206}}
