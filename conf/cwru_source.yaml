# The bearing paper's source task: the multitask network learns one crack size of CWRU (real).
trainer:
  max_epochs: 3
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
    target_labelled: 0.15 # sets aside the same test samples as the target task does
    train_on: source
    protocol: blocked
    window: 2048
    windows_per_recording: 200
    features: {name: bispectrum, nfft: 512, region: quadrant, band: [0, 128]}
