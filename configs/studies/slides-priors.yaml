# Five priors on two known networks, beside the figures in Nicos Angelopoulos's slides "Bayesian
# inference over model structure" (work with James Cussens). See docs/explanation/slides.md.
version: 1
name: slides-priors
study: priors
priors: [1, 4, 5, 8, 9]
runs: 3
seed: 0
# The slides give none of the numbers from here to `published`. They are ours, and were not tuned.
equivalent_sample_size: 1
cases:
  - {network: asia, rows: 1000, steps: 50000}
  - {network: hailfinder, rows: 1000, steps: 20000}

published:  # by network, prior and loss: the slides' three runs
  asia:
    1:
      ID: [1.00, 1.00, 1.00]
      NE: [0.1215, 0.1252, 0.1286]
      CK: [0.1474, 0.1500, 0.1539]
    4:
      ID: [1.00, 1.00, 1.00]
      NE: [0.0934, 0.1221, 0.0933]
      CK: [0.1396, 0.1552, 0.1399]
    5:
      ID: [0.99, 0.99, 0.99]
      NE: [0.0433, 0.0423, 0.0432]
      CK: [0.0654, 0.0642, 0.0649]
    8:
      ID: [0.16, 0.16, 0.16]
      NE: [0.0052, 0.0051, 0.0050]
      CK: [0.0053, 0.0051, 0.0051]
    9:
      ID: [0.16, 0.16, 0.16]
      NE: [0.0051, 0.0052, 0.0051]
      CK: [0.0051, 0.0052, 0.0052]
  hailfinder:
    1:
      ID: [1.00, 1.00, 1.00]
      NE: [0.2401, 0.2384, 0.2300]
      CK: [0.2433, 0.2416, 0.2326]
      MAP ID: [1, 1, 1]
      MAP NE: [0.2397, 0.2382, 0.2292]
      MLE ID: [1, 1, 1]
      MLE NE: [0.2397, 0.2382, 0.2302]
    4:
      ID: [1.00, 1.00, 1.00]
      NE: [0.0271, 0.0251, 0.0235]
      CK: [0.0290, 0.0273, 0.0259]
      MAP ID: [1, 1, 1]
      MAP NE: [0.0277, 0.0258, 0.0239]
      MLE ID: [1, 1, 1]
      MLE NE: [0.0277, 0.0232, 0.0229]
    5:
      ID: [1.00, 1.00, 1.00]
      NE: [0.0110, 0.0115, 0.0113]
      CK: [0.0143, 0.0149, 0.0145]
      MAP ID: [1, 1, 1]
      MAP NE: [0.0102, 0.0092, 0.0095]
      MLE ID: [1, 1, 1]
      MLE NE: [0.0117, 0.0092, 0.0098]
    8:
      ID: [1.00, 1.00, 1.00]
      NE: [0.0123, 0.0115, 0.0115]
      CK: [0.0151, 0.0147, 0.0148]
      MAP ID: [1, 1, 1]
      MAP NE: [0.0140, 0.0108, 0.0108]
      MLE ID: [1, 1, 1]
      MLE NE: [0.0133, 0.0121, 0.0102]
    9:
      ID: [1.00, 1.00, 1.00]
      NE: [0.0118, 0.0117, 0.0116]
      CK: [0.0151, 0.0149, 0.0148]
      MAP ID: [1, 1, 1]
      MAP NE: [0.0127, 0.0102, 0.0108]
      MLE ID: [1, 1, 1]
      MLE NE: [0.0114, 0.0121, 0.0114]
