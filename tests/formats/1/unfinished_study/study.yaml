name: unfinished
data: simulated bearings
seeds: 2
figures: []
also_score:
- events
protocols:
  blocked:
    data.dataset: simulated
    data.windows_per_recording: 12
    data.window: 1024
transfers:
- source: small
  target: large
methods:
  mmec:
    config: conf/mmec_cwru.yaml
    set:
      data.features.band: 32
      data.steps_per_epoch: 8
      trainer.max_epochs: 3
  recommended:
    config: conf/bearing.yaml
