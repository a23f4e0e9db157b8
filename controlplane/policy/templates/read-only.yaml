# read-only: Allows only what is known to read. Other tools are hidden.
version: 1

defaults:
  decision: deny

rules:
#include secrets

  # If a tool only reads and does not say so, tell AgentGate:
  #   hints:
  #     - tools: [lookup]
  #       risk: [read]
  - id: block-changes
    description: This policy allows only reading.
    risk: [write, destructive, execute]
    decision: deny

#include reads

#include guards
