# What choosing a method and its loss weight costs when the target has no labels to choose by.
name: model_selection
data: the simulated furnace, Tennessee Eastman (simulated) and CWRU loads (real)
metrics: [balanced_accuracy]
also_score: [selection]
figures: []
protocols:
  furnace: {}
  tep: {data.dataset: tep, data.train_hop: 7, data.scaling: domain}
  cwru_loads: {config: conf/mmec_cwru.yaml, data.dataset: cwru_loads, data.window: 1024}
transfers:
  - {source: oct, target: nov, development: true, protocols: [furnace]}
  - {source: nov, target: oct, development: true, protocols: [furnace]}
  - {source: "2", target: "3", protocols: [tep]}
  - {source: "3", target: "1", protocols: [tep]}
  - {source: "0", target: "3", development: true, protocols: [cwru_loads]}
  - {source: "3", target: "0", protocols: [cwru_loads]}
methods:
  source_only: {config: &paper conf/mmec_oct_nov.yaml, set: {model: SourceOnly}, baseline: true}
  ddc:
    config: *paper
    set: {model: DDC}
    variants:
      weight=0.001: {model.weight: 0.001}
      weight=0.1: {model.weight: 0.1}
  dann:
    config: *paper
    set: {model: DANN}
    variants:
      weight=0.1: {model.weight: 0.1}
      weight=1: {model.weight: 1}
      weight=10: {model.weight: 10}
  minimax_only: {config: *paper, set: {model: MinimaxOnly}}
  mmec: {config: *paper}
