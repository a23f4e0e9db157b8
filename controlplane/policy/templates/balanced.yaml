# balanced: Allows reading and work inside the project, protects credentials, and asks about the rest.
version: 1

# Deletes, commands, posts and writes outside the project end up here.
defaults:
  decision: require_approval

#include balanced
