# Adaptation without the source's data, between the loads that are two or three steps apart.
name: cwru_source_free
like: conf/studies/cwru_methods.yaml
transfers:
  - {source: "0", target: "3", development: true}
  - {source: "3", target: "0", development: true}
  - {source: "0", target: "2"}
  - {source: "2", target: "0"}
  - {source: "1", target: "3"}
  - {source: "3", target: "1"}
methods:
  source_only:
    config: &waveform conf/cwru_waveform.yaml
    set: {model: SourceOnly}
    baseline: true
  tent:
    config: *waveform
    set: {model: Tent}
  shot:
    config: *waveform
    set: {model: SHOT}
