# The bearing paper's second experiment, whose rig is private, and changes of speed.
name: rig
data: a simulated rig (protocol simulated), and HIT-SM bearings (real; the other protocols)
protocols:
  simulated: # as in the paper: a compound fault, and its random split
    data.dataset: simulated_rig
    data.protocol: paper
    data.window: 2048
    data.windows_per_recording: 200
    data.target_labelled: 0.15
  defect_size:
    data.dataset: hit_sm
    data.window: 2048
    data.windows_per_recording: 200
    data.target_labelled: 0.15
  speed: # no target labels
    data.dataset: hit_sm
    data.window: 25600
transfers:
  - {source: 6mm, target: 12mm, protocols: [simulated], development: true}
  - {source: 12mm, target: 6mm, protocols: [simulated], development: true}
  - {source: 2deg, target: 5deg, protocols: [defect_size], development: true}
  - {source: 2deg, target: 8deg, protocols: [defect_size]}
  - {source: 5deg, target: 2deg, protocols: [defect_size]}
  - {source: 5deg, target: 8deg, protocols: [defect_size]}
  - {source: 8deg, target: 2deg, protocols: [defect_size]}
  - {source: 8deg, target: 5deg, protocols: [defect_size]}
  - {source: 600rpm, target: 1200rpm, protocols: [speed], development: true}
  - {source: 600rpm, target: 900rpm, protocols: [speed]}
  - {source: 900rpm, target: 600rpm, protocols: [speed]}
  - {source: 900rpm, target: 1200rpm, protocols: [speed]}
  - {source: 1200rpm, target: 600rpm, protocols: [speed]}
  - {source: 1200rpm, target: 900rpm, protocols: [speed]}
methods:
  bispectrum_mtl: {config: conf/cwru_transfer.yaml, protocols: [simulated, defect_size]}
  spectrum_linear: {config: conf/mmec_cwru.yaml, estimator: logistic, baseline: true}
  welch_linear:
    config: conf/mmec_cwru.yaml
    set: {data.features: {name: welch}}
    estimator: logistic
    baseline: true
  dann_welch:
    config: conf/mmec_cwru.yaml
    set: {model: DANN, data.features: {name: welch}, trainer.max_epochs: 60}
    protocols: [speed]
    baseline: true
  recommended: {config: conf/bearing.yaml}
