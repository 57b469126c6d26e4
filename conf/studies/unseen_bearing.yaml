# Faulty bearings that no model has seen, in one-second windows. Only health is scored, so every
# method may use rpm and the bearing's geometry.
name: unseen_bearing
data: >-
  CWRU, HIT-SM and MFPT bearings (real), with no target labels. CWRU has one healthy bearing, so in
  crack_size its first half trains and its second half tests
figures: [scores, confusion]
set:
  data.window: null
  data.window_seconds: 1
  data.windows_per_recording: null
  data.speed_task: false
  data.target_labelled: 0
protocols:
  crack_size: {data.dataset: cwru}
  machine: {data.dataset: machines}
transfers:
  - {source: "0.007,0.021", target: "0.014", protocols: [crack_size], development: true}
  - {source: "0.014,0.021", target: "0.007", protocols: [crack_size]}
  - {source: "0.007,0.014", target: "0.021", protocols: [crack_size]}
  - {source: cwru, target: hit_sm, protocols: [machine]}
  - {source: cwru, target: mfpt, protocols: [machine]}
  - {source: hit_sm, target: mfpt, protocols: [machine]}
methods:
  bispectrum_mtl: {config: conf/cwru_source.yaml, baseline: true} # the paper's source stage alone
  dann: {config: conf/mmec_cwru.yaml, set: {model: DANN}, baseline: true}
  dann_welch:
    config: conf/mmec_cwru.yaml
    set: {model: DANN, data.features: {name: welch}, trainer.max_epochs: 60}
    baseline: true
  spectrum_linear:
    config: conf/cwru_source.yaml
    set: {data.features: {name: spectrum}}
    estimator: logistic
    baseline: true
  physics: {config: conf/bearing.yaml, estimator: physics, baseline: true}
  welch_linear:
    config: conf/cwru_source.yaml
    set: {data.features: {name: welch}}
    estimator: logistic
    baseline: true
  recommended: {config: conf/bearing.yaml}
