policy: cadmas

# A result goes to the judge that is named after its subtask's skill.
judges:
  code:
    plugin: tests
    config: {command: [python3, check_slug.py], fixture: checks, timeout: 30s}
  math:
    plugin: tests
    config: {command: [grep, -qw, "266400", answer.txt], file: answer.txt, timeout: 30s}
