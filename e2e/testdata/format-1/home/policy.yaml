version: 1
defaults:
  decision: allow
rules:
  - id: ask-writes
    tools: write_note
    decision: require_approval
  - id: no-deletes
    tools: delete_note
    decision: deny
