# How the shared scaling and each baseline's loss weight are chosen: development transfers only.
name: process_settings
data: the simulated furnace, Tennessee Eastman (simulated) and a real furnace
metrics: [balanced_accuracy]
seeds: 2
figures: []
protocols:
  furnace: {}
  tep: {data.dataset: tep, data.train_hop: 7, data.scaling: domain}
  furnace_real: {data.dataset: furnace, data.train_hop: 7, data.scaling: domain}
transfers:
  - {source: oct, target: nov, development: true, protocols: [furnace]}
  - {source: nov, target: oct, development: true, protocols: [furnace]}
  - {source: "1", target: "2", development: true, protocols: [tep]}
  - {source: spring, target: autumn, development: true, protocols: [furnace_real]}
methods:
  source_only:
    config: conf/mmec_oct_nov.yaml
    set: {model: SourceOnly}
    variants:
      scaling=source: {data.scaling: source}
      scaling=domain: {data.scaling: domain}
      scaling=reference: {data.scaling: reference, data.healthy_reference: true}
      convolve=grid: {model.convolve: grid}
  ddc:
    config: conf/mmec_oct_nov.yaml
    set: {model: DDC}
    variants: &small
      weight=0.001: {model.weight: 0.001}
      weight=0.01: {model.weight: 0.01}
      weight=0.1: {model.weight: 0.1}
  bda: {config: conf/mmec_oct_nov.yaml, set: {model: BDA}, variants: *small}
  dann:
    config: conf/mmec_oct_nov.yaml
    set: {model: DANN}
    variants: &large
      weight=0.1: {model.weight: 0.1}
      weight=1: {model.weight: 1}
      weight=10: {model.weight: 10}
  daan: {config: conf/mmec_oct_nov.yaml, set: {model: DAAN}, variants: *large}
  coral: {config: conf/mmec_oct_nov.yaml, set: {model: CORAL}, variants: *large}
