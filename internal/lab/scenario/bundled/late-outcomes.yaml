version: 1
about: Outcomes that come late or seldom, while a far better agent hides among decent ones.
policies: [adaptive, thompson, cadmas]
tasks: 1000
agents: {a: {success: 0.7}, b: {success: 0.65}, c: {success: 0.6}, d: {success: 0.9}}
cases:
  - name: at once
  - {name: 50 tasks late, delay: 50}
  - {name: one in ten, judged: 0.1}
