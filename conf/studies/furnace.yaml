# The MMEC paper's comparison and analyses, on the simulated furnace.
name: furnace
data: a simulated furnace, with no target labels
metrics: [balanced_accuracy, accuracy, ece, false_alarms_per_day, delay_minutes, events_noticed]
also_score: [alarms]
seeds: 10
sweep_seeds: 3
figures: [scores, sweeps, confusion, tsne, eigenvalues, curves]
curves: [target/health_entropy, pool/health, train/health_loss]
set: {data.dataset: simulated, data.train_hop: 35}
protocols:
  unlabelled: {data.scaling: source}
transfers:
  - {source: oct, target: nov, development: true}
  - {source: nov, target: oct, development: true}
methods:
  source_only: {config: &paper conf/mmec_oct_nov.yaml, set: {model: SourceOnly}, baseline: true}
  ddc: {config: *paper, set: {model: DDC}, baseline: true}
  coral: {config: *paper, set: {model: CORAL}, baseline: true}
  dann: {config: *paper, set: {model: DANN}, baseline: true}
  bda: {config: *paper, set: {model: BDA}, baseline: true}
  daan: {config: *paper, set: {model: DAAN}, baseline: true}
  dann_long: &long # six times the steps
    config: *paper
    set: {model: DANN, trainer.max_epochs: 60}
    protocols: [unlabelled]
    baseline: true
  minimax_only_long: {<<: *long, set: {model: MinimaxOnly, trainer.max_epochs: 60}}
  forest:
    config: *paper
    set: {data.features: {name: statistics}}
    estimator: forest
    baseline: true
  forest_source:
    config: *paper
    set: {data.features: {name: statistics}, data.scaling: source}
    estimator: forest
    protocols: [unlabelled]
  forest_target:
    config: *paper
    set: {data.features: {name: statistics}, data.scaling: domain}
    estimator: forest
    protocols: [unlabelled]
  best_forest: {best_of: [forest_source, forest_target], baseline: true}
  cotraining_only: {config: *paper, set: {model: CotrainingOnly}}
  minimax_only: {config: *paper, set: {model: MinimaxOnly}}
  mmec:
    config: *paper
    variants:
      "": {}
      mu=0.0: {model.mu: 0.0}
      mu=0.2: {model.mu: 0.2}
      mu=0.4: {model.mu: 0.4}
      mu=0.6: {model.mu: 0.6}
      mu=0.8: {model.mu: 0.8}
      mu=1.0: {model.mu: 1.0}
  mmec_published: {config: conf/mmec_published.yaml}
  recommended: {config: conf/process.yaml, own: [data.scaling]}
