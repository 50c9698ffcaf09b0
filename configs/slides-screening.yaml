# Virtual screening as in Angelopoulos's slides: Bayesian trees against a neural network and an SVM.
# The slides' pyruvate kinase data is not to be had, so BACE-1 stands in, and the figures cannot be
# compared with theirs. The file is not bundled; docs/guides/trees.md says where it comes from.
#
#   mcges run slides-screening --path bace=FILE
version: 2
name: slides-screening
title: Virtual screening with Bayesian trees, a neural network and an SVM
datasets:
  # pIC50 gives the class away, and mol and CID only name the molecule.
  - {name: bace, path: bace.csv.gz, target: Class, drop: [mol, CID, pIC50]}
methods:
  # Among so many related descriptors chains settle on different trees, so more are averaged.
  - {name: BCART, params: {chains: 8, steps: 50000, samples: 100}}
  - {name: network, estimator: sklearn.neural_network.MLPClassifier, standardize: true}
  - {name: SVM, estimator: sklearn.svm.SVC, standardize: true}
evaluation: {folds: 10, seed: 0}
