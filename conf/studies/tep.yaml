# The furnace study's methods, between the three operating modes of Tennessee Eastman.
name: tep
like: conf/studies/furnace.yaml
data: Tennessee Eastman (simulated by Liu, Li and He), with no target labels
metrics: [balanced_accuracy, ece]
also_score: []
seeds: 3
sweep_seeds: 0
figures: [scores, confusion, tsne, eigenvalues, curves]
set: {data.dataset: tep, data.train_hop: 7}
protocols:
  unlabelled: {data.scaling: domain}
  healthy_reference: {data.scaling: domain, data.healthy_reference: true}
transfers:
  - {source: "1", target: "2", development: true}
  - {source: "1", target: "3"}
  - {source: "2", target: "1"}
  - {source: "2", target: "3"}
  - {source: "3", target: "1"}
  - {source: "3", target: "2"}
