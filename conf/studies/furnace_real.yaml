# The furnace study's methods, between two seasons of a real furnace.
name: furnace_real
like: conf/studies/tep.yaml
data: a real furnace, with no target labels
metrics: [balanced_accuracy, ece, false_alarms_per_day, delay_minutes, events_noticed]
also_score: [abnormal, events, alarms]
set: {data.dataset: furnace, data.train_hop: 7}
protocols:
  unlabelled: {data.scaling: domain}
  healthy_reference: {data.scaling: domain, data.healthy_reference: true}
transfers:
  - {source: spring, target: autumn, development: true}
  - {source: autumn, target: spring}
