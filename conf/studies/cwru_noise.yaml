# White noise on the target's recordings. No method sees the clean target or is told the level.
name: cwru_noise
like: conf/studies/cwru.yaml
data: CWRU bearings (real) with added noise, and 15% of the target labelled
figures: [sweeps]
protocols:
  paper: {data.protocol: paper}
  blocked: {data.protocol: blocked, data.unit_power: true} # or loudness gives the class away
transfers:
  - {source: "0.021", target: "0.007"}
  - {source: "0.021", target: "0.014"}
variants:
  snr=-15: {data.snr_db: -15}
  snr=-8: {data.snr_db: -8}
  snr=-4: {data.snr_db: -4}
  snr=-1: {data.snr_db: -1}
  snr=4: {data.snr_db: 4}
  snr=10: {data.snr_db: 10}
methods:
  bispectrum_mtl: {config: &paper conf/cwru_transfer.yaml}
  stockwell: {config: *paper, set: {data.features: {name: stockwell}}, baseline: true}
  time_frequency: {config: *paper, set: {data.features: {name: time_frequency}}, baseline: true}
  wavelet: {config: *paper, set: {data.features: {name: wavelet}}, baseline: true}
  raw: {config: *paper, set: {data.features: {name: raw}}, baseline: true}
  spectrum_linear:
    config: *paper
    set: {data.features: {name: spectrum}}
    estimator: logistic
    baseline: true
  welch_linear:
    config: *paper
    set: {data.features: {name: welch}}
    estimator: logistic
    baseline: true
  recommended: {config: conf/bearing.yaml}
