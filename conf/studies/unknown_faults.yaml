# Each fault in turn is left out of the source. Is it called unknown, and are the others not?
# It first appears after training, so the half of the target that the model adapts on lacks it too.
name: unknown_faults
data: CWRU bearings (real) and Tennessee Eastman (simulated), with no target labels
metrics: [auroc, known_called_unknown, untaught_called_unknown]
also_score: [unknown]
pool_variants: true
figures: []
protocols:
  cwru: {data.dataset: cwru_loads, data.window: 1024}
  tep: {config: conf/process.yaml, data.dataset: tep}
transfers:
  - source: "0"
    target: "3"
    development: true
    protocols: [cwru]
    variants: &bearing_faults
      withhold=inner_race_0.007: {data.withhold: inner_race_0.007}
      withhold=inner_race_0.014: {data.withhold: inner_race_0.014}
      withhold=inner_race_0.021: {data.withhold: inner_race_0.021}
      withhold=outer_race_0.007: {data.withhold: outer_race_0.007}
      withhold=outer_race_0.014: {data.withhold: outer_race_0.014}
      withhold=outer_race_0.021: {data.withhold: outer_race_0.021}
      withhold=ball_0.007: {data.withhold: ball_0.007}
      withhold=ball_0.014: {data.withhold: ball_0.014}
      withhold=ball_0.021: {data.withhold: ball_0.021}
  - {source: "2", target: "1", protocols: [cwru], variants: *bearing_faults}
  - {source: "3", target: "0", protocols: [cwru], variants: *bearing_faults}
  - source: "1"
    target: "2"
    development: true
    protocols: [tep]
    variants: &process_faults
      withhold=fault_01: {data.withhold: fault_01}
      withhold=fault_02: {data.withhold: fault_02}
      withhold=fault_04: {data.withhold: fault_04}
      withhold=fault_07: {data.withhold: fault_07}
      withhold=fault_10: {data.withhold: fault_10}
      withhold=fault_11: {data.withhold: fault_11}
      withhold=fault_12: {data.withhold: fault_12}
      withhold=fault_14: {data.withhold: fault_14}
      withhold=fault_17: {data.withhold: fault_17}
  - {source: "2", target: "3", protocols: [tep], variants: *process_faults}
  - {source: "3", target: "1", protocols: [tep], variants: *process_faults}
methods:
  recommended: {config: conf/bearing.yaml}
