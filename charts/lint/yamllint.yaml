extends: default
rules:
  document-start: disable
  # Each description in values.yaml is one line, which becomes one row of the reference.
  line-length: disable
  truthy:
    level: error
