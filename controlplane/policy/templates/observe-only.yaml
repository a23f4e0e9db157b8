# observe-only: Stops and changes nothing, and records what balanced would have done.
version: 1

# See the results with "agentctl log". Remove this line to start enforcing.
mode: observe

defaults:
  decision: require_approval

#include balanced
