approvals:
  hold: 30s
audit:
  max_arguments: 4096
