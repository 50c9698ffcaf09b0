"""MGE: many small networks, pooled log-linearly."""
