judges:
  median:
    plugin: tests
    config: {command: [python3, check_median.py], fixture: checks, timeout: 30s}
