# What each part of the bearing paper's method is worth, on a transfer of its third experiment.
name: cwru_ablations
like: conf/studies/cwru.yaml
figures: [scores, sweeps, confusion, tsne, curves]
curves: [train/loss, train/speed_f1, val/speed_loss, val/health_loss]
transfers:
  - {source: "0.021", target: "0.014"}
methods:
  bispectrum_mtl:
    config: &paper conf/cwru_transfer.yaml
    variants:
      "": {}
      epochs=2: {trainer.max_epochs: 2}
      epochs=5: {trainer.max_epochs: 5}
      epochs=10: {trainer.max_epochs: 10}
      kernels=4: {model.kernels: [2, 4, 4]}
      kernels=8: {model.kernels: [4, 8, 8]}
      kernels=32: {model.kernels: [16, 32, 32]}
      labelled=1: {data.target_labelled: 0.01, data.steps_per_epoch: 21}
      labelled=2: {data.target_labelled: 0.02, data.steps_per_epoch: 21}
      labelled=5: {data.target_labelled: 0.05, data.steps_per_epoch: 21}
      labelled=10: {data.target_labelled: 0.10, data.steps_per_epoch: 21}
      labelled=15: {}
      fold=0: {data.target_labelled: 0.1667, data.fold: 0}
      fold=1: {data.target_labelled: 0.1667, data.fold: 1}
      fold=2: {data.target_labelled: 0.1667, data.fold: 2}
      fold=3: {data.target_labelled: 0.1667, data.fold: 3}
      fold=4: {data.target_labelled: 0.1667, data.fold: 4}
      fold=5: {data.target_labelled: 0.1667, data.fold: 5}
  no_transfer:
    config: *paper
    set: {init_from: null}
    variants:
      "": {}
      epochs=2: {trainer.max_epochs: 2}
      epochs=5: {trainer.max_epochs: 5}
      epochs=10: {trainer.max_epochs: 10}
  frozen_c1: {config: *paper, set: {model.freeze: [C1]}}
  frozen_trunk: {config: *paper, set: {model.freeze: [C1, C2]}}
  frozen_c1_to_c5: {config: *paper, set: {model.freeze: [C1, C2, C3, C4, C5]}}
  health_only: {config: *paper, set: {data.speed_task: false}}
  welch_linear:
    config: *paper
    set: {data.features: {name: welch}}
    estimator: logistic
    baseline: true
