# The bearing paper's main experiment: each crack size is the source for the other two.
name: cwru
data: CWRU bearings (real), with 15% of the target labelled
figures: [scores, confusion, bispectra]
set:
  data.dataset: cwru
  data.window: 2048
  data.windows_per_recording: 200
  data.target_labelled: 0.15
protocols:
  paper: {data.protocol: paper}
  blocked: {data.protocol: blocked}
transfers:
  - {source: "0.007", target: "0.014", development: true}
  - {source: "0.007", target: "0.021"}
  - {source: "0.014", target: "0.007"}
  - {source: "0.014", target: "0.021"}
  - {source: "0.021", target: "0.007"}
  - {source: "0.021", target: "0.014"}
methods:
  bispectrum_mtl:
    config: conf/cwru_transfer.yaml
    published: {speed: 99.9–100, health: "100"}
  bispectrum_published:
    config: conf/cwru_transfer_published.yaml
    published: {speed: 99.9–100, health: "100"}
  no_transfer:
    config: conf/cwru_transfer.yaml
    set: {init_from: null}
    baseline: true
  spectrum_linear:
    config: conf/cwru_transfer.yaml
    set: {data.features: {name: spectrum}}
    estimator: logistic
    baseline: true
  stockwell:
    config: conf/cwru_transfer.yaml
    set: {data.features: {name: stockwell}}
    published: {speed: 99.0–99.5, health: 98.1–99.1}
    baseline: true
  time_frequency:
    config: conf/cwru_transfer.yaml
    set: {data.features: {name: time_frequency}}
    published: {speed: 95.2–97.2, health: 96.3–96.9}
    baseline: true
  wavelet:
    config: conf/cwru_transfer.yaml
    set: {data.features: {name: wavelet}}
    published: {speed: 96.1–96.3, health: 95.9–96.3}
    baseline: true
  raw:
    config: conf/cwru_transfer.yaml
    set: {data.features: {name: raw}}
    published: {speed: 90.9–92.1, health: 91.2–92.3}
    baseline: true
  bispectrum_chosen:
    config: conf/cwru_transfer.yaml
    set: {data.choose_resolution: true}
  welch_linear:
    config: conf/cwru_transfer.yaml
    set: {data.features: {name: welch}}
    estimator: logistic
    baseline: true
  recommended:
    config: conf/bearing.yaml
