# MMEC on your own (n, variables, steps) windows, as HDF5 or NPZ. `--model DANN` runs a baseline.
#   fit --config conf/precomputed_windows.yaml --data.source oct.h5 --data.target nov.h5
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 5
model:
  class_path: faultshift.models.mmec.MMEC
data:
  class_path: faultshift.datamodules.precomputed.PrecomputedWindows
  init_args:
    steps_per_epoch: 50
    balance: true
