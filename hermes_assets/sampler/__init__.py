"""P(document) = w(c1) * pi(pool | c1) * rho(document | pool), for each part of a mixture.

`candidates` → `roster` → `pools` (rho) → `weights` (w, pi) → `quota` or `replacement`.
`drawing` leads through them, and `accounts` says what came of it.
"""
