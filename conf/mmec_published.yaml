# MMEC as its Algorithm 1 states it, on the simulated furnace from October to November.
trainer:
  max_epochs: 40 # an upper bound: training stops when no target window is unlabelled
  check_val_every_n_epoch: 5
model:
  class_path: faultshift.models.mmec_published.PublishedMMEC
data:
  class_path: faultshift.datamodules.process.ProcessData
  init_args:
    dataset: simulated
    source: oct
    target: nov
    scaling: source
    train_hop: 35 # windows do not overlap, which gives the paper's counts
    steps_per_epoch: 50
