# Three loads are the sources, and no window of the fourth is seen before the test.
name: cwru_generalization
like: conf/studies/cwru_multi_source.yaml
set: {data.train_on: source}
methods:
  source_only:
    config: &waveform conf/cwru_waveform.yaml
    set: {model: SourceOnly}
    baseline: true
  groupdro:
    config: *waveform
    set: {model: GroupDRO}
  vrex:
    config: *waveform
    set: {model: VREx}
