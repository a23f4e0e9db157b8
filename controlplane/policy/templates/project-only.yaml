# project-only: Allows files inside the project, and nothing else: no other folders, commands or hosts.
version: 1

defaults:
  decision: deny

rules:
  - id: block-outside-project
    description: Only files inside the project may be used.
    paths: ["!${PROJECT_ROOT}/**"]
    decision: deny

  - id: block-leaving
    description: A command or a network call could reach beyond the project.
    risk: [execute, network]
    decision: deny

  - id: ask-self-running-files
    description: This file runs by itself, or decides what runs.
#include self-running
    decision: require_approval

  - id: allow-project
    description: Files inside the project are fine.
    paths: ["${PROJECT_ROOT}/**"]
    outward: false
    decision: allow

  - id: allow-local-questions
    description: A read that names no file, such as a list of the allowed folders, is fine.
    risk: [read]
    outward: false
    decision: allow
