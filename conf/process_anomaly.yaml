# A monitor for a process, from its healthy history alone. Name your data:
#   fit --config conf/process_anomaly.yaml --data.healthy history.csv
model:
  class_path: faultshift.models.anomaly.AnomalyDetection
  init_args:
    false_alarm_rate: 0.01 # the fraction of healthy rows that may be in alarm
data:
  class_path: faultshift.datamodules.healthy.HealthyData
  init_args:
    modality: process
