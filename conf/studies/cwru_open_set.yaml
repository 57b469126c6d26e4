# The target has one class that the source lacks. Every method also has the novelty detector.
name: cwru_open_set
like: conf/studies/cwru_methods.yaml
metrics: [h_score, known_called_unknown, untaught_called_unknown]
also_score: [unknown]
set: {data.withhold_from: source}
transfers:
  - {source: "0", target: "3", development: true, set: {data.withhold: inner_race_0.007}}
  - {source: "3", target: "0", development: true, set: {data.withhold: outer_race_0.014}}
  - {source: "0", target: "2", set: {data.withhold: ball_0.021}}
  - {source: "2", target: "0", set: {data.withhold: outer_race_0.021}}
  - {source: "1", target: "3", set: {data.withhold: ball_0.007}}
  - {source: "3", target: "1", set: {data.withhold: inner_race_0.021}}
methods:
  source_only:
    config: &waveform conf/cwru_waveform.yaml
    set: {model: SourceOnly}
    baseline: true
  osbp:
    config: *waveform
    set: {model: OSBP}
