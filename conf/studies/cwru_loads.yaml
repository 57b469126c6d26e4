# The field's benchmark: ten classes between four loads, scored at the last epoch.
name: cwru_loads
data: CWRU bearings (real), with no target labels
metrics: [accuracy, ece]
figures: [scores, confusion]
set: {data.dataset: cwru_loads, data.window: 1024}
protocols:
  blocked: {}
transfers:
  - {source: "0", target: "3", development: true}
  - {source: "0", target: "1"}
  - {source: "0", target: "2"}
  - {source: "1", target: "0"}
  - {source: "1", target: "2"}
  - {source: "1", target: "3"}
  - {source: "2", target: "0"}
  - {source: "2", target: "1"}
  - {source: "2", target: "3"}
  - {source: "3", target: "0"}
  - {source: "3", target: "1"}
  - {source: "3", target: "2"}
methods:
  source_only: {config: &paper conf/mmec_cwru.yaml, set: {model: SourceOnly}, baseline: true}
  dann: {config: *paper, set: {model: DANN}, baseline: true}
  spectrum_linear: {config: *paper, estimator: logistic, baseline: true}
  mmec: {config: *paper}
  welch_linear:
    config: *paper
    set: {data.features: {name: welch}}
    estimator: logistic
    baseline: true
  recommended: {config: conf/bearing.yaml}
