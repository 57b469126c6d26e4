# Three loads are the sources, and the fourth is the target. `dann` pools the sources.
name: cwru_multi_source
like: conf/studies/cwru_methods.yaml
transfers:
  - {source: "1,2,3", target: "0"}
  - {source: "0,2,3", target: "1"}
  - {source: "0,1,3", target: "2"}
  - {source: "0,1,2", target: "3"}
methods:
  source_only:
    config: &waveform conf/cwru_waveform.yaml
    set: {model: SourceOnly}
    baseline: true
  dann:
    config: *waveform
    set: {model: DANN, model.weight: 1, model.pretraining: 0.1}
  m3sda:
    config: *waveform
    set: {model: M3SDA, model.pretraining: 0.1}
