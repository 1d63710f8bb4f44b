version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gochecksumtype, gocognit, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    # Imports run down the list in docs/architecture.md. Tests may reach up.
    depguard:
      rules:
        sidecar:
          files: ["**/internal/sidecar/**", "!$test"]
          deny: [{pkg: cadmas/internal/lab}]
        transport:
          files: ["**/internal/transport/**", "!$test"]
          deny: [{pkg: cadmas/internal/lab}, {pkg: cadmas/internal/sidecar}]
        fleet:
          files: ["**/internal/fleet/**", "!$test"]
          deny: [{pkg: cadmas/internal/lab}, {pkg: cadmas/internal/sidecar}, {pkg: cadmas/internal/transport}]
        service:
          files: ["**/internal/service/**", "!$test"]
          deny: [{pkg: cadmas/internal/lab}, {pkg: cadmas/internal/sidecar}, {pkg: cadmas/internal/transport}, {pkg: cadmas/internal/fleet}]
        route-and-learn:
          files: ["**/internal/service/*/**", "!$test"]
          deny: [{pkg: cadmas/internal/service/route}, {pkg: cadmas/internal/service/learn}]
        parts:
          files: ["**/internal/team/**", "**/internal/plugin/**", "**/internal/state/**", "**/internal/telemetry/**", "**/internal/contract/**", "**/internal/config/**", "**/internal/encoder/**", "**/internal/broker/**", "!$test"]
          deny: [{pkg: cadmas/internal/lab}, {pkg: cadmas/internal/sidecar}, {pkg: cadmas/internal/transport}, {pkg: cadmas/internal/fleet}, {pkg: cadmas/internal/service}]
        public:
          files: ["**/core/**", "**/plugins/**", "**/api/**", "!$test"]
          deny: [{pkg: cadmas/internal}]
    gochecksumtype:
      default-signifies-exhaustive: false
    gocognit:
      min-complexity: 25
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gci, gofmt]
  settings:
    gci:
      sections: [standard, default, localmodule]
