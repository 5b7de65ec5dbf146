environment:
  Role: web
leader:
  enabled: false
config:
  watch: true # by default it is on only with a leader
