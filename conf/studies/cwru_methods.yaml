# Every closed-set method on raw windows and one backbone, with the test windows of cwru_loads.
# The optimizer was chosen on both development transfers, and each weight on 3→0.
name: cwru_methods
data: CWRU bearings (real), with no target labels
metrics: [accuracy]
protocols:
  blocked: {}
transfers:
  - {source: "0", target: "3", development: true}
  - {source: "3", target: "0", development: true}
  - {source: "0", target: "1"}
  - {source: "0", target: "2"}
  - {source: "1", target: "0"}
  - {source: "1", target: "2"}
  - {source: "1", target: "3"}
  - {source: "2", target: "0"}
  - {source: "2", target: "1"}
  - {source: "2", target: "3"}
  - {source: "3", target: "1"}
  - {source: "3", target: "2"}
methods:
  source_only:
    config: &waveform conf/cwru_waveform.yaml
    set: {model: SourceOnly}
    baseline: true
  adabn:
    config: *waveform
    set: {model: AdaBN}
  ddc:
    config: *waveform
    set: {model: DDC, model.weight: 0.001, model.pretraining: 0.1}
  coral:
    config: *waveform
    set: {model: CORAL, model.weight: 100, model.pretraining: 0.1}
  bda:
    config: *waveform
    set: {model: BDA, model.weight: 0.1, model.pretraining: 0.1}
  dan:
    config: *waveform
    set: {model: DAN, model.weight: 1, model.pretraining: 0.1}
  jan:
    config: *waveform
    set: {model: JAN, model.weight: 0.5, model.pretraining: 0.1}
  dann:
    config: *waveform
    set: {model: DANN, model.weight: 1, model.pretraining: 0.1}
  daan:
    config: *waveform
    set: {model: DAAN, model.weight: 1, model.pretraining: 0.1}
  cdan:
    config: *waveform
    set: {model: CDAN, model.weight: 1, model.pretraining: 0.1}
  mcd:
    config: *waveform
    set: {model: MCD, model.weight: 3, model.pretraining: 0.1}
  mdd:
    config: *waveform
    set: {model: MDD, model.weight: 0.03, model.pretraining: 0.1}
  mcc:
    config: *waveform
    set: {model: MCC, model.weight: 1, model.pretraining: 0.1}
  mmec:
    config: *waveform
    set: {model: MMEC, model.mu: 0.1, model.pretraining: 0.1}
