# MMEC on the simulated furnace, from October to November. `--model DANN` runs a baseline instead.
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 5
model:
  class_path: faultshift.models.mmec.MMEC
data:
  class_path: faultshift.datamodules.process.ProcessData
  init_args:
    dataset: simulated
    source: oct
    target: nov
    scaling: source
    train_hop: 35 # windows do not overlap, which gives the paper's counts
    steps_per_epoch: 50
    balance: true
