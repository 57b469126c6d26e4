# The multitask network on your own images, as HDF5 or NPZ. It trains on the source, copies C1 to
# C5, and is tuned on the target's labelled fraction:
#   fit --config conf/precomputed_images.yaml --data.source old.h5 --data.target new.h5
init_from: conf/precomputed_images_source.yaml
trainer:
  max_epochs: 12
model:
  class_path: faultshift.models.multitask.Multitask
  init_args:
    learning_rate: 0.006
data:
  class_path: faultshift.datamodules.precomputed.PrecomputedImages
  init_args:
    target_labelled: 0.15
    train_on: target
    batch_size: 16
    steps_per_epoch: 21 # one pass over the paper's 324 images, and enough for a smaller file
