# What MMEC's convolution and schedule each do. benchmarks/mmec.py summarises its runs.
name: mmec_ablations
data: a simulated furnace, with no target labels
metrics: [balanced_accuracy]
seeds: 5
figures: [scores]
set:
  trainer.callbacks:
    - class_path: faultshift.callbacks.target_scores.TargetScores
      init_args: {max_window_count: 2000}
protocols:
  unlabelled: {}
transfers:
  - {source: nov, target: oct, development: true}
methods:
  source_only:
    config: conf/mmec_oct_nov.yaml
    set: {model: SourceOnly}
    variants: &convolutions
      time: {model.convolve: time}
      grid: {model.convolve: grid}
  mmec: {config: conf/mmec_oct_nov.yaml, variants: *convolutions}
  mmec_published:
    config: conf/mmec_published.yaml
    variants:
      <<: *convolutions
      grid, mu=0: {model.mu: 0}
      grid, balanced: {data.balance: true}
