"""Hides private values from the provider, and puts them back in its replies.

Outbound, `request.Cloaking` (one attempt) gives its strings to `cloaker.Cloaker` (one per config). That runs the
`detectors`, and `finder` adds the values that `vault_search` knows. Inbound, `reply.Restoring` (one reply) uses
`restore.Restorer` (one text) where `destinations` allows. `mask` uses the same finder to redact the record.
"""
