# strict-allowlist: Allows only the methods, tools, resources and prompts that it names.
version: 1

defaults:
  decision: deny

# The handshake always passes.
methods:
  strict: true
  allow:
    - "tools/{list,call}"
    - "resources/{list,read,templates/list}"
    - "prompts/{list,get}"
    - "{roots/list,subscriptions/listen}"
    - "notifications/**"

# "agentctl discover -- COMMAND" prints the exact lists for a server.
tools:
  strict: true
  allow: [read_text_file, list_directory]

# Add resources.allow and prompts.allow in the same way. Until then the default denies them.
