# ci: Never asks. Allows reading, work inside the project and common build commands, and denies the rest.
version: 1

defaults:
  decision: deny

rules:
#include secrets

  - id: block-self-running-files
    description: A job must not change what runs by itself.
#include self-running
    decision: deny

#include reads

#include project-writes

#include build-commands

# With nobody to ask, a guard denies.
guards:
  - id: guard-after-injection
    description: This job has read text that looks like a prompt injection.
    after: [injection_suspected]
    outward: true
    decision: deny

# A changed tool would wait for approval. Pin the servers' versions instead.
pins:
  enabled: false
