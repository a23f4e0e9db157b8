# ask-first: Allows reading, and asks before every change.
version: 1

defaults:
  decision: require_approval

rules:
#include secrets

#include reads

#include guards
