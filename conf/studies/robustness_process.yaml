# The recommended process method on six plants, with the targets that a plant really has.
name: robustness_process
data: >-
  SKAB, a hydraulic rig and a blast furnace (real), and two Tennessee Eastman sets and a furnace
  (simulated), with no target labels
compositions: [all, mostly_healthy, healthy_only, one_fault, unseen_fault, no_shift]
figures: [risk_coverage]
set: {data.train_hop: 7}
protocols:
  tep: {data.dataset: tep, data.train_hop: 14}
  tep_classic: {data.dataset: tep_classic}
  skab: {data.dataset: skab}
  hydraulic: {data.dataset: hydraulic}
  furnace_real: {data.dataset: furnace}
  furnace: {data.dataset: simulated, data.train_hop: 14}
transfers:
  - {source: "1", target: "2", protocols: [tep]}
  - {source: "2", target: "3", protocols: [tep]}
  - {source: "3", target: "1", protocols: [tep]}
  - {source: train, target: test, protocols: [tep_classic]}
  - source: inlet_valve_early
    target: inlet_valve_late
    protocols: [skab]
    compositions: &one_fault_class [all, mostly_healthy, healthy_only, one_fault, no_shift]
  - source: outlet_valve_early
    target: outlet_valve_late
    protocols: [skab]
    compositions: *one_fault_class
  - {source: leak_early, target: leak_late, protocols: [skab], compositions: *one_fault_class}
  - source: imbalance_early
    target: imbalance_late
    protocols: [skab]
    compositions: *one_fault_class
  - {source: "100", target: "20", protocols: [hydraulic]}
  - {source: "20", target: "100", protocols: [hydraulic]}
  - {source: spring, target: autumn, protocols: [furnace_real]}
  - {source: autumn, target: spring, protocols: [furnace_real]}
  - {source: oct, target: nov, protocols: [furnace]}
  - {source: nov, target: oct, protocols: [furnace]}
methods:
  forest_source:
    config: conf/mmec_oct_nov.yaml
    set: {data.features: {name: statistics}, data.scaling: source}
    estimator: forest
  forest_target:
    config: conf/mmec_oct_nov.yaml
    set: {data.features: {name: statistics}, data.scaling: domain}
    estimator: forest
  best_forest: {best_of: [forest_source, forest_target], baseline: true}
  recommended: {config: conf/process.yaml}
