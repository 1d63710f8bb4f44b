version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gochecksumtype, gocognit, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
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
