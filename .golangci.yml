version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, modernize, nolintlint, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
