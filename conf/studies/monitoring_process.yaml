# Healthy-only monitoring of processes, with one setting for all data. See docs/monitoring.md.
kind: monitoring
name: monitoring_process
false_alarm_rate: 0.01
methods: [recommended, pca, isolation_forest, autoencoder, rms_limit]
datasets:
  skab: SKAB (real), with the first 400 rows of each of 34 files as its history
  tep_classic: Classic Tennessee Eastman (simulated), 21 faults, with d00.dat as history
  tep_mode_1: Tennessee Eastman mode 1 (simulated), with half of the normal run as history
  tep_mode_2: Tennessee Eastman mode 2 (simulated), with half of the normal run as history
  tep_mode_3: Tennessee Eastman mode 3 (simulated), with half of the normal run as history
  furnace: Blast furnace (real, coarse labels), with half of each normal segment as history
