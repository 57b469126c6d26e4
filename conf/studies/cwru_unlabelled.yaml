# The bearing paper's future work: both tasks on another crack size, with no target labels.
name: cwru_unlabelled
like: conf/studies/cwru.yaml
data: CWRU bearings (real), with no target labels
figures: [scores]
set: {data.dataset: cwru, data.window: 2048, data.windows_per_recording: 200}
protocols:
  blocked: {}
methods:
  source_only: {config: &paper conf/mmec_cwru.yaml, set: {model: SourceOnly}, baseline: true}
  ddc: {config: *paper, set: {model: DDC}, baseline: true}
  coral: {config: *paper, set: {model: CORAL}, baseline: true}
  dann: {config: *paper, set: {model: DANN}, baseline: true}
  bda: {config: *paper, set: {model: BDA}, baseline: true}
  daan: {config: *paper, set: {model: DAAN}, baseline: true}
  spectrum_linear: {config: *paper, estimator: logistic, baseline: true}
  mmec: {config: *paper}
  welch_linear:
    config: *paper
    set: {data.features: {name: welch}}
    estimator: logistic
    baseline: true
  recommended: {config: conf/bearing.yaml}
