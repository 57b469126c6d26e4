# The bearing paper as published, on CWRU (real): its equations 2 to 4 over the full plane, and its
# random split, which leaks. `--data.fold 0` to 5 are its six folds.
init_from: conf/cwru_source.yaml # which takes the data and features of this config
trainer:
  max_epochs: 25
model:
  class_path: faultshift.models.multitask.Multitask
data:
  class_path: faultshift.datamodules.vibration.VibrationData
  init_args:
    dataset: cwru
    source: "0.007"
    target: "0.014"
    target_labelled: 0.15
    train_on: target
    batch_size: 16
    protocol: paper
    window: 2048
    windows_per_recording: 200
    # Equation 3 with M0 = 128 and L1 = 1, so a segment has (2 L1 + 1) M0 = 384 samples.
    features: {name: bispectrum, nfft: 384, region: full, taper: boxcar, smoothing: 1, stride: 3}
