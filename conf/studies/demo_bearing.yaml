# A small transfer between defect sizes, on the simulator: no download.
name: demo_bearing
data: simulated bearings, with 15% of the target labelled
figures: [scores, confusion, bispectra]
set:
  data.dataset: simulated
  data.window: 2048
  data.windows_per_recording: 100
  data.target_labelled: 0.15
protocols:
  blocked: {data.protocol: blocked}
transfers:
  - {source: small, target: large, development: true}
methods:
  bispectrum_mtl:
    config: conf/cwru_transfer.yaml
  no_transfer:
    config: conf/cwru_transfer.yaml
    set: {init_from: null}
    baseline: true
  spectrum_linear:
    config: conf/cwru_transfer.yaml
    set: {data.features: {name: spectrum}}
    estimator: logistic
    baseline: true
  welch_linear:
    config: conf/cwru_transfer.yaml
    set: {data.features: {name: welch}}
    estimator: logistic
    baseline: true
  recommended:
    config: conf/bearing.yaml
