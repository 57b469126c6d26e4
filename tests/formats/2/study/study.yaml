name: stored
data: simulated bearings
figures: []
protocols:
  blocked: {data.dataset: simulated, data.windows_per_recording: 20}
transfers:
  - {source: small, target: large}
methods:
  spectrum_linear: {config: conf/mmec_cwru.yaml, estimator: logistic}
