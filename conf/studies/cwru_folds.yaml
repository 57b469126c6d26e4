# The bearing paper's six-fold cross-validation: each fold labels another 15% of the target.
name: cwru_folds
like: conf/studies/cwru.yaml
figures: [scores, bispectra]
pool_variants: true
transfers:
  - {source: "0.007", target: "0.014", development: true}
  - {source: "0.014", target: "0.021"}
  - {source: "0.021", target: "0.007"}
protocols:
  paper: {data.protocol: paper}
variants:
  fold=0: {data.fold: 0}
  fold=1: {data.fold: 1}
  fold=2: {data.fold: 2}
  fold=3: {data.fold: 3}
  fold=4: {data.fold: 4}
  fold=5: {data.fold: 5}
methods:
  bispectrum_published:
    config: conf/cwru_transfer_published.yaml
    published: {speed: 99.9–100, health: "100"}
  bispectrum_mtl: {config: conf/cwru_transfer.yaml, baseline: true}
