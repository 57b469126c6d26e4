# JAN on raw windows of CWRU (real), from one motor load to another, with no target labels.
# `--model DANN` runs another method, and `--model.backbone ResNet18` another backbone.
# conf/studies/cwru_methods.yaml has the weight that was chosen for each method on this data.
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 10
model:
  class_path: faultshift.models.baselines.jan.JAN
  init_args:
    backbone:
      class_path: faultshift.models.backbones.wdcnn.WDCNN
optimizer:
  class_path: torch.optim.SGD
  init_args: {lr: 0.05, momentum: 0.9, weight_decay: 0.003, foreach: true}
lr_scheduler:
  class_path: torch.optim.lr_scheduler.CosineAnnealingLR
  init_args:
    T_max: ${trainer.max_epochs}
data:
  class_path: faultshift.datamodules.vibration.VibrationData
  init_args:
    dataset: cwru_loads
    source: "0"
    target: "3"
    window: 1024
    train_hop: 61 # odd, so that the first layer's stride meets every phase of a recording
    features: {name: waveform}
    steps_per_epoch: 100
    balance: true
