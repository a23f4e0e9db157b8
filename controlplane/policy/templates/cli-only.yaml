# cli-only: Allows only tools that run commands, and local resources.
version: 1

defaults:
  decision: deny

# A command can still reach the network. Add --no-network to stop that.
tools:
  allow:
    - "{cli,shell,terminal}[._-]*"
    - "{bash,shell,sh,exec,run,powershell}"
    - "{run,exec,execute}_{command,shell,shell_command,terminal_cmd}"
    - "{start_process,interact_with_process,read_process_output}"
  case_insensitive: true

resources:
  allow_schemes: [file, local]

rules:
#include secrets
