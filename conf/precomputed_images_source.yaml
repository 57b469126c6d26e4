# The source stage of conf/precomputed_images.yaml. By itself it needs no target labels or target.
trainer:
  max_epochs: 3
model:
  class_path: faultshift.models.multitask.Multitask
  init_args:
    learning_rate: 0.006
data:
  class_path: faultshift.datamodules.precomputed.PrecomputedImages
  init_args:
    train_on: source
    steps_per_epoch: 61 # one pass over the paper's 1944 images
