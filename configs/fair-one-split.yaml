# Yeast on one fixed split, with the settings that `tune` chose; `tuning` records the search.
extends: protocol
datasets: [yeast]
models: [mlp, label-propagation, gcn, partly-ml-gcn, ml-gcn, sage, multifix, fusion]
split: {seed: 0}
per_dataset:
  yeast:
    per_model:
      mlp:
        train: {lr: 0.00844, weight_decay: 2.04e-07}
        model: {hidden: 128, dropout: 0.0, layers: 2, input_dropout: 0.25}
      label-propagation:
        model: {alpha: 0.124, steps: 50}
      gcn:
        train: {lr: 0.00695, weight_decay: 7.38e-06}
        model: {hidden: 256, dropout: 0.2, layers: 3, norm_layer: batch, learned_residual: false,
          linear_head: false, input_dropout: 0.5}
      partly-ml-gcn:
        train: {lr: 0.00996, weight_decay: 7.99e-07}
        model: {lambda_node: 0.0144, hidden: 256, dropout: 0.1, layers: 3, norm_layer: batch,
          learned_residual: false, linear_head: false, input_dropout: 0.5}
      ml-gcn:
        train: {lr: 0.0157, weight_decay: 1.86e-07}
        model: {lambda_node: 0.0388, lambda_label: 0.238, hidden: 256, dropout: 0.7,
          layers: 3, norm_layer: batch, learned_residual: false, linear_head: false,
          input_dropout: 0.5}
      sage:
        train: {lr: 0.0013, weight_decay: 1.09e-05}
        model: {hidden: 256, dropout: 0.3, layers: 2, norm_layer: batch, learned_residual: true,
          linear_head: true, input_dropout: 0.25}
      multifix:
        train: {lr: 0.0132, weight_decay: 2.65e-07, label_masking: 0.5}
        model: {hidden: 128, dropout: 0.4, variant: linear, label_layers: 3, position_scale: 0.591,
          input_dropout: 0.5}
      fusion:
        train: {lr: 0.00659, weight_decay: 1.66e-06}
        model: {hidden: 32, dropout: 0.5, input_dropout: 0.4, penalty: 0.31, label_scale: 0.483,
          position_scale: 0.524, smoothing: 0.3, consistency: 3.0}
tuning:
  sampler: TPE of Optuna 5.1.0
  pruner: PercentilePruner of Optuna 5.1.0
  per_dataset:
    yeast:
      objective: micro_f1
      trials: 32
      seeds: [1000, 1001, 1002]
      per_model:
        mlp:
          study: 8efeb972e87b6a60
          best_trial: 23
          failed_trials: 0
          pruned_trials: 23
          validation: {untuned: 0.7084, tuned: 0.7422}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.input_dropout: [0.0, 0.25, 0.5]
        label-propagation:
          study: ed5ae7eb8265de8b
          best_trial: 22
          failed_trials: 0
          pruned_trials: 28
          validation: {untuned: 0.7114, tuned: 0.7133}
          space:
            model.alpha: {low: 0.01, high: 0.9, log: true}
            model.steps: [1, 2, 5, 10, 50]
        gcn:
          study: 89d8bce728a76894
          best_trial: 23
          failed_trials: 0
          pruned_trials: 24
          validation: {untuned: 0.7159, tuned: 0.7569}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
            model.input_dropout: [0.0, 0.25, 0.5]
        partly-ml-gcn:
          study: 76adaa75d41aacb2
          best_trial: 28
          failed_trials: 0
          pruned_trials: 24
          validation: {untuned: 0.7297, tuned: 0.7574}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.lambda_node: {low: 0.01, high: 1.0, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
            model.input_dropout: [0.0, 0.25, 0.5]
        ml-gcn:
          study: 302ec8cbcae414c0
          best_trial: 4
          failed_trials: 0
          pruned_trials: 28
          validation: {untuned: 0.7288, tuned: 0.7542}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.lambda_node: {low: 0.01, high: 1.0, log: true}
            model.lambda_label: {low: 0.01, high: 1.0, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
            model.input_dropout: [0.0, 0.25, 0.5]
        sage:
          study: 52f83d49eabd439a
          best_trial: 30
          failed_trials: 0
          pruned_trials: 23
          validation: {untuned: 0.6958, tuned: 0.7458}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
            model.input_dropout: [0.0, 0.25, 0.5]
        multifix:
          study: 4d747ef84f3feae8
          best_trial: 18
          failed_trials: 0
          pruned_trials: 20
          validation: {untuned: 0.6571, tuned: 0.7533}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.variant: [linear, mlp1, mlp3]
            model.label_layers: [1, 2, 3, 5]
            model.position_scale: {low: 0.3, high: 10.0, log: true}
            train.label_masking: [0.0, 0.5]
            model.input_dropout: [0.0, 0.25, 0.5]
        fusion:
          study: 462e24dc03c814e1
          best_trial: 17
          failed_trials: 0
          pruned_trials: 21
          validation: {untuned: 0.7837, tuned: 0.7897}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.input_dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.penalty: {low: 0.1, high: 10.0, log: true}
            model.label_scale: {low: 0.1, high: 3.0, log: true}
            model.position_scale: {low: 0.1, high: 3.0, log: true}
            model.smoothing: [0.0, 0.3, 0.8]
            model.consistency: [0.0, 1.0, 3.0]
