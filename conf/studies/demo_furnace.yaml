# From October to November on the simulated furnace: no download.
name: demo_furnace
like: conf/studies/furnace.yaml
seeds: 1
figures: [scores, confusion, tsne, curves]
transfers:
  - {source: oct, target: nov, development: true}
methods:
  source_only: {config: conf/mmec_oct_nov.yaml, set: {model: SourceOnly}, baseline: true}
  forest_source: &forest
    config: conf/mmec_oct_nov.yaml
    set: {data.features: {name: statistics}, data.scaling: source}
    estimator: forest
  forest_target:
    <<: *forest
    set: {data.features: {name: statistics}, data.scaling: domain}
  best_forest: {best_of: [forest_source, forest_target], baseline: true}
  mmec: {config: conf/mmec_oct_nov.yaml}
  recommended: {config: conf/process.yaml, own: [data.scaling]}
