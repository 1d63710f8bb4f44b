version: 2
project_name: cadmas

builds:
  - main: ./cmd/sidecar
    binary: sidecar
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    # A folder's name takes all of it, where docs/**/* would miss its top level.
    files: [LICENSE, README.md, CHANGELOG.md, CONTRIBUTING.md, api/openapi.yaml, docs, deploy, examples]

checksum:
  name_template: checksums.txt

changelog:
  use: git
