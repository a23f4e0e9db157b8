# deny-all: Denies every tool, resource and prompt. Clients still connect.
version: 1

defaults:
  decision: deny

rules:
  - id: deny-all
    description: This policy denies everything.
    decision: deny

# Nor may a server use the client's model or question its user.
methods:
  deny: ["sampling/*", "elicitation/*"]
