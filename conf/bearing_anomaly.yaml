# A monitor for vibration, from healthy snapshots alone. Name your data:
#   fit --config conf/bearing_anomaly.yaml --data.healthy snapshots/ --data.rate 20480 --data.channel 0
# With --data.rpm, and optionally --data.bearing, physics names a fault once it can.
model:
  class_path: faultshift.models.anomaly.AnomalyDetection
  init_args:
    false_alarm_rate: 0.01 # the fraction of healthy snapshots that may exceed the limit
data:
  class_path: faultshift.datamodules.healthy.HealthyData
  init_args:
    modality: vibration
