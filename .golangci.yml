version: "2"
linters:
  enable: [bodyclose, errorlint, misspell, nilerr, nolintlint, unconvert, wastedassign]
  settings:
    misspell:
      locale: UK
      mode: restricted
    staticcheck:
      dot-import-whitelist: [github.com/brainflame/brainflame/internal/testkit]
  exclusions:
    rules:
      # A test's clean-up has nobody to report to.
      - path: _test\.go
        linters: [errcheck]
        source: "^\\s*defer "
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
