# How much of a known network the posterior finds, from rows drawn from it. See docs/explanation/slides.md.
version: 1
name: slides-recovery
study: recovery
runs: 3
seed: 0
equivalent_sample_size: 1
cases:  # each parent limit admits the true network
  - {network: alarm, rows: 1000, steps: 5000, max_parents: 4}
  - {network: alarm, rows: 10000, steps: 5000, max_parents: 4}
  - {network: insurance, rows: 1000, steps: 5000, max_parents: 3}
  - {network: insurance, rows: 10000, steps: 5000, max_parents: 3}
  - {network: parity, rows: 1000, steps: 5000, max_parents: 3}
  - {network: parity, rows: 10000, steps: 5000, max_parents: 3}
  - {network: parity2, rows: 1000, steps: 5000, max_parents: 3}
