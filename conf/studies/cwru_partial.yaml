# The target has only four of the source's ten classes.
name: cwru_partial
like: conf/studies/cwru_source_free.yaml
set:
  data.target_classes: [healthy, ball_0.021, inner_race_0.014, outer_race_0.007]
methods:
  source_only:
    config: &waveform conf/cwru_waveform.yaml
    set: {model: SourceOnly}
    baseline: true
  dann:
    config: *waveform
    set: {model: DANN, model.weight: 1, model.pretraining: 0.1}
  pada:
    config: *waveform
    set: {model: PADA, model.weight: 1, model.pretraining: 0.1}
