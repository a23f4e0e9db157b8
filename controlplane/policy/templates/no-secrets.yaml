# no-secrets: Allows everything except reading or sending secrets, credential files and key files.
version: 1

defaults:
  decision: allow

rules:
#include secrets

  - id: block-key-files
    description: Files that hold keys are off limits.
    paths:
#include key-files
      - "**/{.ssh,.aws,.gnupg}/**"
      - "**/{.netrc,.git-credentials,credentials.json,secrets.json,secrets.yaml,secrets.yml}"
    decision: deny

# Secrets that turn up elsewhere are hidden from the agent.
secrets:
  in_results: redact
