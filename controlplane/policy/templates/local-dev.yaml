# local-dev: Allows work inside the project, build commands and localhost, denies other hosts, and asks about the rest.
version: 1

defaults:
  decision: require_approval

rules:
#include secrets

  - id: block-other-hosts
    description: Only this machine may be reached.
    hosts: ["!localhost", "!*.localhost", "!127.0.0.0/8", "!::1", "!0.0.0.0"]
    decision: deny

  - id: ask-self-running-files
    description: This file runs by itself, or decides what runs.
#include self-running
    decision: require_approval

  - id: allow-local-reads
    description: Reading is fine while nothing leaves this machine.
    risk: [read, network, secret]
    outward: false
    decision: allow

  - id: allow-project-files
    description: Changing and deleting files inside the project is fine.
    paths: ["${PROJECT_ROOT}/**"]
    risk: [read, write, destructive, secret]
    outward: false
    decision: allow

  - id: allow-localhost
    description: Services on this machine are fine.
    hosts: ["localhost", "*.localhost", "127.0.0.0/8", "::1", "0.0.0.0"]
    outward: false
    decision: allow

#include browsing

#include build-commands

#include guards
