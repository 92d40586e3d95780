version: "2"

linters:
  default: standard
  enable:
    - bodyclose # an HTTP response that is never closed
    - durationcheck # a duration multiplied by a duration
    - makezero # an append to a slice that was made with a length
    - nilnesserr # returning an error that is known to be nil, in place of the one just checked
  exclusions:
    generated: strict

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
