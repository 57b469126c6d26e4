# Every public vibration set, with the class mixes that a plant's new data has.
name: robustness_bearing
data: UESTC, HIT-SM, CWRU, MFPT, IMS and CNC recordings (real), with no target labels
compositions: [all, mostly_healthy, healthy_only, one_fault, unseen_fault, no_shift]
figures: [risk_coverage]
set: {data.window: null, data.window_seconds: 0.5, data.speed_task: false}
protocols:
  uestc: {data.dataset: uestc}
  hit_sm: {data.dataset: hit_sm}
  cwru: {data.dataset: cwru}
  machines: {data.dataset: machines}
  ims: {data.dataset: ims}
  cnc: {data.dataset: cnc, data.window: 4096} # the default at its 2 kHz
transfers:
  - {source: 800rpm, target: 1000rpm, protocols: [uestc]}
  - {source: 800rpm, target: 1400rpm, protocols: [uestc]}
  - {source: 1000rpm, target: 1400rpm, protocols: [uestc]}
  - {source: 1200rpm, target: 800rpm, protocols: [uestc]}
  - {source: 1400rpm, target: 800rpm, protocols: [uestc]}
  - {source: 1400rpm, target: 1200rpm, protocols: [uestc]}
  - {source: 600rpm, target: 900rpm, protocols: [hit_sm]}
  - {source: 600rpm, target: 1200rpm, protocols: [hit_sm]}
  - {source: 900rpm, target: 600rpm, protocols: [hit_sm]}
  - {source: 1200rpm, target: 600rpm, protocols: [hit_sm]}
  - {source: 2deg, target: 8deg, protocols: [hit_sm]}
  - {source: 8deg, target: 2deg, protocols: [hit_sm]}
  - {source: "0", target: "3", protocols: [cwru], set: {data.dataset: cwru_loads}}
  - {source: "3", target: "0", protocols: [cwru], set: {data.dataset: cwru_loads}}
  - {source: "0.007", target: "0.014", protocols: [cwru]}
  - {source: "0.014", target: "0.021", protocols: [cwru]}
  - {source: "0.021", target: "0.007", protocols: [cwru]}
  - {source: cwru, target: hit_sm, protocols: [machines]}
  - source: hit_sm
    target: mfpt # which has no healthy recording
    protocols: [machines]
    compositions: [all, one_fault, unseen_fault, no_shift]
  - source: early
    target: late
    protocols: [ims]
    compositions: &snapshots [all, mostly_healthy, healthy_only, one_fault] # too short to halve
  - {source: late, target: early, protocols: [ims], compositions: *snapshots}
  - {source: bearing1, target: bearing3, protocols: [ims], compositions: [healthy_only]}
  - source: M01
    target: M02
    protocols: [cnc]
    compositions: &two_classes [all, mostly_healthy, healthy_only, one_fault, no_shift]
  - {source: M02, target: M01, protocols: [cnc], compositions: *two_classes}
  - {source: M01_2019, target: M01_later, protocols: [cnc], compositions: *two_classes}
methods:
  welch_linear:
    config: conf/mmec_cwru.yaml
    set: {data.features: {name: welch}}
    estimator: logistic
    baseline: true
  recommended: {config: conf/bearing.yaml}
