# The bearing paper's target task: C1 to C5 come from the source task, and the whole network is
# tuned on 15% of another crack size of CWRU (real).
init_from: conf/cwru_source.yaml
trainer:
  max_epochs: 12
model:
  class_path: faultshift.models.multitask.Multitask
  init_args:
    learning_rate: 0.006
data:
  class_path: faultshift.datamodules.vibration.VibrationData
  init_args:
    dataset: cwru
    source: "0.007"
    target: "0.014"
    target_labelled: 0.15
    train_on: target
    batch_size: 16
    protocol: blocked
    window: 2048
    windows_per_recording: 200
    features: {name: bispectrum, nfft: 512, region: quadrant, band: [0, 128]}
