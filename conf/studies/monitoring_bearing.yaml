# Healthy-only monitoring of vibration, with one setting for all data. See docs/monitoring.md.
kind: monitoring
name: monitoring_bearing
false_alarm_rate: 0.01
methods: [recommended, pca, isolation_forest, autoencoder, rms_limit]
datasets:
  ims: IMS run to failure (real, model-labelled onset), every eighth snapshot of four bearings
  ims_short: The first 0.1 s of the same snapshots
  cnc: CNC milling cycles (real), with each machine's earliest third of good cycles as history
  simulated_bearing: A growing outer-race defect (simulated)
