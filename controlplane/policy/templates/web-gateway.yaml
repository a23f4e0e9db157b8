# web-gateway: Allows reading from the listed web sites, and nothing else.
version: 1

defaults:
  decision: deny

rules:
  - id: block-secret-exfiltration
    description: Secrets must not leave this machine.
    contains_secrets: true
    decision: deny

  - id: block-local-files
    description: A web gateway has no use for files.
    paths: ["**"]
    decision: deny

  - id: block-private-networks
    description: Addresses inside this machine or its network are off limits.
    hosts:
      - "{localhost,*.localhost,*.local,*.internal}"
      - 0.0.0.0/8
      - 127.0.0.0/8
      - 10.0.0.0/8
      - 172.16.0.0/12
      - 192.168.0.0/16
      - 169.254.0.0/16
      - "::/127"
      - "fc00::/7"
      - "fe80::/10"
    decision: deny

  # Put your own sites here. *.example.com does not include example.com.
  - id: allow-listed-sites
    description: Reading from these sites is fine.
    hosts:
      - "{example.com,*.example.com}"
      - "{*.wikipedia.org,developer.mozilla.org,docs.python.org,pkg.go.dev}"
    risk: [read, network]
    rate_limit: {calls: 120, per: 1m}
    decision: allow
