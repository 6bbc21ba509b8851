"""The gates. Each is one question about the work: a `NAME`, and `examine(loop, proof, verdict) -> findings`.

`verdict` is what the earlier gates have found. For a claim that holds so far, every gate gives a finding: one that
does not apply says so with a waived one.
"""
