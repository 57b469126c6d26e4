# The recommended method for process tables. Name your data:
#   fit --config conf/process.yaml --data.manifest plant.csv --data.source a --data.target b
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 5
model:
  class_path: faultshift.models.process_ensemble.ProcessEnsemble
data:
  class_path: faultshift.datamodules.process.ProcessData
  init_args:
    features: {name: dynamics}
    scaling: source # the method finds the target's offset itself
    batch_size: 80
    steps_per_epoch: 40
    balance: true
