# The recommended method for vibration. Name your data:
#   fit --config conf/bearing.yaml --data.manifest rig.csv --data.source old --data.target new
trainer:
  max_epochs: 1 # the fit is in closed form, so the one step only logs scores
model:
  class_path: faultshift.models.bearing_views.BearingViews
data:
  class_path: faultshift.datamodules.vibration.VibrationData
  init_args:
    features: {name: extended_views}
    batch_size: 256
    steps_per_epoch: 1
    balance: true
