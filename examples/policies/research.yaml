# An agent that reads documentation, with a person nearby. Reads of the listed sites pass. Writes, and requests to
# any other host, wait for approval.
#
#   glovebox run --policy research.yaml -- curl https://docs.example.com/
unlisted: ask
egress:
  - host: docs.example.com
  - host: wiki.example.com
  - {host: wiki.example.com, paths: ["/admin/**"], deny: true}
