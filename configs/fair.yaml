# Settings that `tune` chose on validation nodes, under one protocol; `tuning` records the search.
extends: protocol
datasets: [facebook, yeast, movie, humloc, eukloc, pcg, blogcatalog]
models: [mlp, label-propagation, gcn, partly-ml-gcn, ml-gcn, sage, multifix, fusion]
per_dataset:
  facebook:
    per_model:
      mlp:
        train: {lr: 0.0327, weight_decay: 0.000107}
        model: {hidden: 128, dropout: 0.1, layers: 2, input_dropout: 0.5}
      label-propagation:
        model: {alpha: 0.16, steps: 2}
      gcn:
        train: {lr: 0.0157, weight_decay: 1.86e-07}
        model: {hidden: 256, dropout: 0.7, layers: 3, norm_layer: batch, learned_residual: false,
          linear_head: false, input_dropout: 0.5}
      partly-ml-gcn:
        train: {lr: 0.0799, weight_decay: 0.000108}
        model: {lambda_node: 0.981, hidden: 64, dropout: 0.5, layers: 2, norm_layer: batch,
          learned_residual: false, linear_head: false, input_dropout: 0.25}
      ml-gcn:
        train: {lr: 0.00962, weight_decay: 6.62e-07}
        model: {lambda_node: 0.0301, lambda_label: 0.294, hidden: 256, dropout: 0.7,
          layers: 3, norm_layer: batch, learned_residual: false, linear_head: false,
          input_dropout: 0.5}
      sage:
        train: {lr: 0.0157, weight_decay: 1.86e-07}
        model: {hidden: 256, dropout: 0.7, layers: 3, norm_layer: batch, learned_residual: false,
          linear_head: false, input_dropout: 0.5}
      multifix:
        train: {lr: 0.0311, weight_decay: 3.97e-06, label_masking: 0.5}
        model: {hidden: 32, dropout: 0.6, variant: linear, label_layers: 3, position_scale: 1.13,
          input_dropout: 0.5}
      fusion:
        train: {lr: 0.0771, weight_decay: 0.000144}
        model: {hidden: 64, dropout: 0.4, input_dropout: 0.6, penalty: 0.303, label_scale: 1.15,
          position_scale: 1.63, smoothing: 0.3, consistency: 1.0}
  yeast:
    per_model:
      mlp:
        train: {lr: 0.00809, weight_decay: 4.68e-06}
        model: {hidden: 128, dropout: 0.1, layers: 2, input_dropout: 0.0}
      label-propagation:
        model: {alpha: 0.0787, steps: 50}
      gcn:
        train: {lr: 0.00526, weight_decay: 6.75e-05}
        model: {hidden: 256, dropout: 0.2, layers: 2, norm_layer: batch, learned_residual: true,
          linear_head: false, input_dropout: 0.25}
      partly-ml-gcn:
        train: {lr: 0.01, weight_decay: 0.0005}
        model: {lambda_node: 0.25, hidden: 256, dropout: 0.5, layers: 2, norm_layer: none,
          learned_residual: false, linear_head: false, input_dropout: 0.0}
      ml-gcn:
        train: {lr: 0.0157, weight_decay: 1.86e-07}
        model: {lambda_node: 0.0388, lambda_label: 0.238, hidden: 256, dropout: 0.7,
          layers: 3, norm_layer: batch, learned_residual: false, linear_head: false,
          input_dropout: 0.5}
      sage:
        train: {lr: 0.00424, weight_decay: 3.21e-07}
        model: {hidden: 128, dropout: 0.1, layers: 2, norm_layer: none, learned_residual: false,
          linear_head: false, input_dropout: 0.0}
      multifix:
        train: {lr: 0.0171, weight_decay: 1.36e-05, label_masking: 0.5}
        model: {hidden: 32, dropout: 0.0, variant: linear, label_layers: 3, position_scale: 0.496,
          input_dropout: 0.5}
      fusion:
        train: {lr: 0.00266, weight_decay: 1.95e-07}
        model: {hidden: 64, dropout: 0.7, input_dropout: 0.1, penalty: 0.1, label_scale: 0.458,
          position_scale: 0.128, smoothing: 0.0, consistency: 3.0}
  movie:
    per_model:
      mlp:
        train: {lr: 0.0179, weight_decay: 0.000456}
        model: {hidden: 128, dropout: 0.4, layers: 3, input_dropout: 0.5}
      label-propagation:
        model: {alpha: 0.0458, steps: 10}
      gcn:
        train: {lr: 0.0117, weight_decay: 1.01e-05}
        model: {hidden: 256, dropout: 0.8, layers: 2, norm_layer: layer, learned_residual: true,
          linear_head: false, input_dropout: 0.25}
      partly-ml-gcn:
        train: {lr: 0.00503, weight_decay: 5.19e-05}
        model: {lambda_node: 0.0135, hidden: 128, dropout: 0.4, layers: 2, norm_layer: layer,
          learned_residual: true, linear_head: false, input_dropout: 0.5}
      ml-gcn:
        train: {lr: 0.00727, weight_decay: 0.000115}
        model: {lambda_node: 0.176, lambda_label: 0.0301, hidden: 128, dropout: 0.8,
          layers: 1, norm_layer: layer, learned_residual: true, linear_head: true,
          input_dropout: 0.5}
      sage:
        train: {lr: 0.00154, weight_decay: 0.00931}
        model: {hidden: 256, dropout: 0.7, layers: 2, norm_layer: layer, learned_residual: false,
          linear_head: false, input_dropout: 0.5}
      multifix:
        train: {lr: 0.0455, weight_decay: 9.62e-06, label_masking: 0.5}
        model: {hidden: 32, dropout: 0.7, variant: linear, label_layers: 1, position_scale: 0.304,
          input_dropout: 0.5}
      fusion:
        train: {lr: 0.00991, weight_decay: 1.04e-06}
        model: {hidden: 256, dropout: 0.8, input_dropout: 0.3, penalty: 3.92, label_scale: 1.07,
          position_scale: 0.17, smoothing: 0.0, consistency: 3.0}
  humloc:
    per_model:
      mlp:
        train: {lr: 0.0157, weight_decay: 1.86e-07}
        model: {hidden: 256, dropout: 0.7, layers: 3}
      label-propagation:
        model: {alpha: 0.0146, steps: 2}
      gcn:
        train: {lr: 0.0927, weight_decay: 3.63e-07}
        model: {hidden: 256, dropout: 0.2, layers: 3, norm_layer: batch, learned_residual: false,
          linear_head: false}
      partly-ml-gcn:
        train: {lr: 0.0429, weight_decay: 1.55e-06}
        model: {lambda_node: 0.0672, hidden: 256, dropout: 0.6, layers: 3, norm_layer: batch,
          learned_residual: false, linear_head: false}
      ml-gcn:
        train: {lr: 0.00978, weight_decay: 1.19e-05}
        model: {lambda_node: 0.0132, lambda_label: 0.195, hidden: 256, dropout: 0.7,
          layers: 3, norm_layer: batch, learned_residual: true, linear_head: false}
      sage:
        train: {lr: 0.0133, weight_decay: 2.94e-05}
        model: {hidden: 128, dropout: 0.7, layers: 3, norm_layer: batch, learned_residual: false,
          linear_head: false}
      multifix:
        train: {lr: 0.00254, weight_decay: 1.06e-06, label_masking: 0.5}
        model: {hidden: 128, dropout: 0.4, variant: mlp3, label_layers: 3, position_scale: 0.659}
      fusion:
        train: {lr: 0.0325, weight_decay: 2.01e-06}
        model: {hidden: 256, dropout: 0.7, input_dropout: 0.3, penalty: 1.43, label_scale: 0.407,
          position_scale: 0.224, smoothing: 0.0}
  eukloc:
    per_model:
      mlp:
        train: {lr: 0.0172, weight_decay: 1.9e-05}
        model: {hidden: 256, dropout: 0.6, layers: 3}
      label-propagation:
        model: {alpha: 0.0366, steps: 2}
      gcn:
        train: {lr: 0.0208, weight_decay: 2.48e-07}
        model: {hidden: 256, dropout: 0.2, layers: 3, norm_layer: batch, learned_residual: false,
          linear_head: true}
      partly-ml-gcn:
        train: {lr: 0.012, weight_decay: 0.00352}
        model: {lambda_node: 0.581, hidden: 128, dropout: 0.5, layers: 3, norm_layer: layer,
          learned_residual: true, linear_head: true}
      ml-gcn:
        train: {lr: 0.00201, weight_decay: 1.71e-05}
        model: {lambda_node: 0.0124, lambda_label: 0.197, hidden: 256, dropout: 0.3,
          layers: 3, norm_layer: batch, learned_residual: true, linear_head: false}
      sage:
        train: {lr: 0.0157, weight_decay: 1.86e-07}
        model: {hidden: 256, dropout: 0.7, layers: 3, norm_layer: batch, learned_residual: false,
          linear_head: false}
      multifix:
        train: {lr: 0.00334, weight_decay: 4.99e-07, label_masking: 0.5}
        model: {hidden: 256, dropout: 0.7, variant: mlp1, label_layers: 3, position_scale: 2.35}
      fusion:
        train: {lr: 0.012, weight_decay: 6.48e-07}
        model: {hidden: 256, dropout: 0.5, input_dropout: 0.5, penalty: 4.56, label_scale: 0.161,
          position_scale: 1.29, smoothing: 0.0}
  pcg:
    per_model:
      mlp:
        train: {lr: 0.0799, weight_decay: 0.000108}
        model: {hidden: 64, dropout: 0.5, layers: 2}
      label-propagation:
        model: {alpha: 0.0976, steps: 2}
      gcn:
        train: {lr: 0.0509, weight_decay: 1.47e-07}
        model: {hidden: 256, dropout: 0.7, layers: 3, norm_layer: batch, learned_residual: false,
          linear_head: false}
      partly-ml-gcn:
        train: {lr: 0.0723, weight_decay: 1.25e-07}
        model: {lambda_node: 0.0252, hidden: 256, dropout: 0.5, layers: 3, norm_layer: batch,
          learned_residual: false, linear_head: false}
      ml-gcn:
        train: {lr: 0.0473, weight_decay: 3.0e-07}
        model: {lambda_node: 0.0455, lambda_label: 0.37, hidden: 256, dropout: 0.8,
          layers: 3, norm_layer: batch, learned_residual: false, linear_head: false}
      sage:
        train: {lr: 0.0157, weight_decay: 1.86e-07}
        model: {hidden: 256, dropout: 0.7, layers: 3, norm_layer: batch, learned_residual: false,
          linear_head: false}
      multifix:
        train: {lr: 0.0482, weight_decay: 6.55e-06, label_masking: 0.5}
        model: {hidden: 32, dropout: 0.6, variant: linear, label_layers: 1, position_scale: 0.369}
      fusion:
        train: {lr: 0.005, weight_decay: 0.001}
        model: {hidden: 128, dropout: 0.5, input_dropout: 0.5, penalty: 1.0, label_scale: 1.0,
          position_scale: 1.0, smoothing: 0.0}
  blogcatalog:
    per_model:
      label-propagation:
        model: {alpha: 0.436, steps: 2}
      gcn:
        train: {lr: 0.0369, weight_decay: 2.1e-09}
        model: {hidden: 128, dropout: 0.7, layers: 2, norm_layer: batch, learned_residual: false,
          linear_head: false}
      partly-ml-gcn:
        train: {lr: 0.0369, weight_decay: 2.1e-09}
        model: {lambda_node: 0.0388, hidden: 128, dropout: 0.7, layers: 2, norm_layer: batch,
          learned_residual: false, linear_head: false}
      ml-gcn:
        train: {lr: 0.0419, weight_decay: 3.98e-09}
        model: {lambda_node: 0.766, lambda_label: 0.0511, hidden: 128, dropout: 0.7,
          layers: 2, norm_layer: batch, learned_residual: false, linear_head: false}
      sage:
        train: {lr: 0.00702, weight_decay: 1.71e-08}
        model: {hidden: 128, dropout: 0.4, layers: 1, norm_layer: batch, learned_residual: false,
          linear_head: false}
      multifix:
        train: {lr: 0.103, weight_decay: 1.51e-07, label_masking: 0.5}
        model: {hidden: 32, dropout: 0.6, variant: linear, label_layers: 1, position_scale: 0.369}
      fusion:
        train: {lr: 0.0122, weight_decay: 9.32e-07}
        model: {hidden: 256, dropout: 0.6, input_dropout: 0.3, penalty: 0.921, label_scale: 0.124,
          position_scale: 0.177, smoothing: 0.0}
tuning:
  sampler: TPE of Optuna 5.1.0
  pruner: PercentilePruner of Optuna 5.1.0
  per_dataset:
    facebook:
      objective: micro_f1
      trials: 32
      seeds: [1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009]
      per_model:
        mlp:
          study: 65aad84a8e80a5f3
          best_trial: 11
          failed_trials: 0
          pruned_trials: 24
          validation: {untuned: 0.5701, tuned: 0.5842}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.input_dropout: [0.0, 0.25, 0.5]
        label-propagation:
          study: d009880717021f56
          best_trial: 22
          failed_trials: 0
          pruned_trials: 17
          validation: {untuned: 0.6802, tuned: 0.6988}
          space:
            model.alpha: {low: 0.01, high: 0.9, log: true}
            model.steps: [1, 2, 5, 10, 50]
        gcn:
          study: 8baf87ad4f30958e
          best_trial: 4
          failed_trials: 0
          pruned_trials: 27
          validation: {untuned: 0.6696, tuned: 0.7373}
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
          study: 7859175e5622c60d
          best_trial: 7
          failed_trials: 0
          pruned_trials: 22
          validation: {untuned: 0.6995, tuned: 0.7442}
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
          study: 87d67086e7bb2701
          best_trial: 15
          failed_trials: 0
          pruned_trials: 22
          validation: {untuned: 0.699, tuned: 0.7384}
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
          study: 79e6fed9bfe2f40b
          best_trial: 4
          failed_trials: 0
          pruned_trials: 27
          validation: {untuned: 0.6938, tuned: 0.737}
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
          study: 9cd105a182379232
          best_trial: 22
          failed_trials: 0
          pruned_trials: 28
          validation: {untuned: 0.7298, tuned: 0.7503}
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
          study: 27caeccaa5013ce8
          best_trial: 24
          failed_trials: 0
          pruned_trials: 26
          validation: {untuned: 0.7478, tuned: 0.75}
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
    yeast:
      objective: micro_f1
      trials: 32
      seeds: [1000, 1001, 1002]
      per_model:
        mlp:
          study: 04316ac68ad00e5e
          best_trial: 20
          failed_trials: 0
          pruned_trials: 25
          validation: {untuned: 0.7125, tuned: 0.7444}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.input_dropout: [0.0, 0.25, 0.5]
        label-propagation:
          study: 79b077ecd58c0bec
          best_trial: 24
          failed_trials: 0
          pruned_trials: 26
          validation: {untuned: 0.6821, tuned: 0.6825}
          space:
            model.alpha: {low: 0.01, high: 0.9, log: true}
            model.steps: [1, 2, 5, 10, 50]
        gcn:
          study: 624d55876936ca8b
          best_trial: 24
          failed_trials: 0
          pruned_trials: 24
          validation: {untuned: 0.7269, tuned: 0.755}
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
          study: cb051d8348d1f1a3
          best_trial: 0
          failed_trials: 0
          pruned_trials: 29
          validation: {untuned: 0.7407, tuned: 0.7407}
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
          study: 0b21a3513ca1b992
          best_trial: 4
          failed_trials: 0
          pruned_trials: 28
          validation: {untuned: 0.7401, tuned: 0.7445}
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
          study: 48bc1aa2871b208d
          best_trial: 12
          failed_trials: 0
          pruned_trials: 27
          validation: {untuned: 0.7004, tuned: 0.7429}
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
          study: c804ffdc9f25d83c
          best_trial: 25
          failed_trials: 0
          pruned_trials: 26
          validation: {untuned: 0.6266, tuned: 0.7524}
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
          study: cd8278842957dd56
          best_trial: 31
          failed_trials: 0
          pruned_trials: 24
          validation: {untuned: 0.778, tuned: 0.7833}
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
    movie:
      objective: micro_f1
      trials: 32
      seeds: [1000]
      per_model:
        mlp:
          study: 4ceac6aa5b757191
          best_trial: 5
          failed_trials: 0
          pruned_trials: 23
          validation: {untuned: 0.5312, tuned: 0.5385}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.input_dropout: [0.0, 0.25, 0.5]
        label-propagation:
          study: 43a85d5b31b9a321
          best_trial: 18
          failed_trials: 0
          pruned_trials: 0
          validation: {untuned: 0.4383, tuned: 0.442}
          space:
            model.alpha: {low: 0.01, high: 0.9, log: true}
            model.steps: [1, 2, 5, 10, 50]
        gcn:
          study: 80d6ea243d226854
          best_trial: 27
          failed_trials: 0
          pruned_trials: 14
          validation: {untuned: 0.4257, tuned: 0.5435}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [1, 2]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
            model.input_dropout: [0.0, 0.25, 0.5]
        partly-ml-gcn:
          study: ab9bbd2604357a9a
          best_trial: 19
          failed_trials: 0
          pruned_trials: 19
          validation: {untuned: 0.4285, tuned: 0.5364}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.lambda_node: {low: 0.01, high: 1.0, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [1, 2]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
            model.input_dropout: [0.0, 0.25, 0.5]
        ml-gcn:
          study: 266dbdf81c1ccf36
          best_trial: 28
          failed_trials: 0
          pruned_trials: 17
          validation: {untuned: 0.4271, tuned: 0.5433}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.lambda_node: {low: 0.01, high: 1.0, log: true}
            model.lambda_label: {low: 0.01, high: 1.0, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [1, 2]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
            model.input_dropout: [0.0, 0.25, 0.5]
        sage:
          study: 141deb8f2c702b28
          best_trial: 6
          failed_trials: 0
          pruned_trials: 26
          validation: {untuned: 0.5409, tuned: 0.543}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [1, 2]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
            model.input_dropout: [0.0, 0.25, 0.5]
        multifix:
          study: fb714c46793b34b2
          best_trial: 17
          failed_trials: 0
          pruned_trials: 26
          validation: {untuned: 0.4421, tuned: 0.4735}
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
          study: b1667ff33a7c0c2d
          best_trial: 17
          failed_trials: 0
          pruned_trials: 21
          validation: {untuned: 0.5448, tuned: 0.5571}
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
    humloc:
      objective: micro_f1
      trials: 32
      seeds: [1000, 1001, 1002]
      per_model:
        mlp:
          study: 1a30e5991f3faa9a
          best_trial: 4
          failed_trials: 0
          pruned_trials: 25
          validation: {untuned: 0.4679, tuned: 0.4848}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
        label-propagation:
          study: 92d60e7b53ce5c8b
          best_trial: 9
          failed_trials: 0
          pruned_trials: 21
          validation: {untuned: 0.4576, tuned: 0.4983}
          space:
            model.alpha: {low: 0.01, high: 0.9, log: true}
            model.steps: [1, 2, 5, 10, 50]
        gcn:
          study: eb89bef4b1197a24
          best_trial: 23
          failed_trials: 0
          pruned_trials: 22
          validation: {untuned: 0.5055, tuned: 0.5345}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
        partly-ml-gcn:
          study: 870e31666b85579a
          best_trial: 9
          failed_trials: 0
          pruned_trials: 24
          validation: {untuned: 0.5146, tuned: 0.5359}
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
        ml-gcn:
          study: 428e88ee75b22aab
          best_trial: 12
          failed_trials: 0
          pruned_trials: 24
          validation: {untuned: 0.508, tuned: 0.5365}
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
        sage:
          study: c33040d5a44208bf
          best_trial: 14
          failed_trials: 0
          pruned_trials: 26
          validation: {untuned: 0.505, tuned: 0.5412}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
        multifix:
          study: fe49b5226b389390
          best_trial: 2
          failed_trials: 0
          pruned_trials: 27
          validation: {untuned: 0.5225, tuned: 0.5292}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.variant: [linear, mlp1, mlp3]
            model.label_layers: [1, 2, 3, 5]
            model.position_scale: {low: 0.3, high: 10.0, log: true}
            train.label_masking: [0.0, 0.5]
        fusion:
          study: 497c61dd74c38a18
          best_trial: 25
          failed_trials: 0
          pruned_trials: 26
          validation: {untuned: 0.5659, tuned: 0.5722}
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
    eukloc:
      objective: micro_f1
      trials: 32
      seeds: [1000, 1001]
      per_model:
        mlp:
          study: 189afe889e62c3d7
          best_trial: 23
          failed_trials: 0
          pruned_trials: 23
          validation: {untuned: 0.4471, tuned: 0.4671}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
        label-propagation:
          study: 1eaa1550572bc602
          best_trial: 14
          failed_trials: 0
          pruned_trials: 21
          validation: {untuned: 0.3982, tuned: 0.4123}
          space:
            model.alpha: {low: 0.01, high: 0.9, log: true}
            model.steps: [1, 2, 5, 10, 50]
        gcn:
          study: aab8f3e494ae9e67
          best_trial: 31
          failed_trials: 0
          pruned_trials: 25
          validation: {untuned: 0.4661, tuned: 0.4885}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
        partly-ml-gcn:
          study: 0c501bdc57d3bc7d
          best_trial: 9
          failed_trials: 0
          pruned_trials: 25
          validation: {untuned: 0.4691, tuned: 0.4946}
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
        ml-gcn:
          study: b491feacec1240b5
          best_trial: 31
          failed_trials: 0
          pruned_trials: 21
          validation: {untuned: 0.4615, tuned: 0.4869}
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
        sage:
          study: 0f179d2c669d70f3
          best_trial: 4
          failed_trials: 0
          pruned_trials: 22
          validation: {untuned: 0.4714, tuned: 0.4937}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
        multifix:
          study: 592a0c69886707f9
          best_trial: 3
          failed_trials: 0
          pruned_trials: 28
          validation: {untuned: 0.4159, tuned: 0.4875}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.variant: [linear, mlp1, mlp3]
            model.label_layers: [1, 2, 3, 5]
            model.position_scale: {low: 0.3, high: 10.0, log: true}
            train.label_masking: [0.0, 0.5]
        fusion:
          study: 6aaf33a5ce70050d
          best_trial: 29
          failed_trials: 0
          pruned_trials: 22
          validation: {untuned: 0.52, tuned: 0.5279}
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
    pcg:
      objective: micro_f1
      trials: 32
      seeds: [1000, 1001, 1002]
      per_model:
        mlp:
          study: b07f14e225d88a3b
          best_trial: 7
          failed_trials: 0
          pruned_trials: 25
          validation: {untuned: 0.3413, tuned: 0.3535}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
        label-propagation:
          study: d8f12ccdb4f89799
          best_trial: 22
          failed_trials: 0
          pruned_trials: 22
          validation: {untuned: 0.3913, tuned: 0.3937}
          space:
            model.alpha: {low: 0.01, high: 0.9, log: true}
            model.steps: [1, 2, 5, 10, 50]
        gcn:
          study: 5cff579f52a11ef0
          best_trial: 30
          failed_trials: 0
          pruned_trials: 24
          validation: {untuned: 0.3611, tuned: 0.3919}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
        partly-ml-gcn:
          study: 0ae6f5a2e4cafe0d
          best_trial: 29
          failed_trials: 0
          pruned_trials: 25
          validation: {untuned: 0.3576, tuned: 0.395}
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
        ml-gcn:
          study: 9d268e96a767e8b0
          best_trial: 30
          failed_trials: 0
          pruned_trials: 25
          validation: {untuned: 0.3596, tuned: 0.3906}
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
        sage:
          study: affaa14421ee0d10
          best_trial: 4
          failed_trials: 0
          pruned_trials: 27
          validation: {untuned: 0.3513, tuned: 0.3765}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [2, 3]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
        multifix:
          study: 7b8ffe2906d95880
          best_trial: 1
          failed_trials: 0
          pruned_trials: 27
          validation: {untuned: 0.382, tuned: 0.3971}
          space:
            train.lr: {low: 0.001, high: 0.1, log: true}
            train.weight_decay: {low: 1.0e-07, high: 0.01, log: true}
            model.hidden: [32, 64, 128, 256]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.variant: [linear, mlp1, mlp3]
            model.label_layers: [1, 2, 3, 5]
            model.position_scale: {low: 0.3, high: 10.0, log: true}
            train.label_masking: [0.0, 0.5]
        fusion:
          study: 5426a19ccfed2fa7
          best_trial: 0
          failed_trials: 0
          pruned_trials: 27
          validation: {untuned: 0.4139, tuned: 0.4139}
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
    blogcatalog:
      objective: micro_f1
      trials: 32
      seeds: [1000]
      per_model:
        label-propagation:
          study: d784aed3585f2191
          best_trial: 28
          failed_trials: 0
          pruned_trials: 0
          validation: {untuned: 0.2643, tuned: 0.3476}
          space:
            model.alpha: {low: 0.01, high: 0.9, log: true}
            model.steps: [1, 2, 5, 10, 50]
        gcn:
          study: 33090a1767ef1b05
          best_trial: 4
          failed_trials: 0
          pruned_trials: 24
          validation: {untuned: 0.3462, tuned: 0.3708}
          space:
            train.lr: {low: 0.003, high: 0.2, log: true}
            train.weight_decay: {low: 1.0e-09, high: 0.001, log: true}
            model.hidden: [32, 64, 128]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [1, 2]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
        partly-ml-gcn:
          study: 86295bfdeb768e06
          best_trial: 4
          failed_trials: 0
          pruned_trials: 28
          validation: {untuned: 0.3566, tuned: 0.3752}
          space:
            train.lr: {low: 0.003, high: 0.2, log: true}
            train.weight_decay: {low: 1.0e-09, high: 0.001, log: true}
            model.lambda_node: {low: 0.01, high: 1.0, log: true}
            model.hidden: [32, 64, 128]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [1, 2]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
        ml-gcn:
          study: b2aab4ee68859d4d
          best_trial: 31
          failed_trials: 0
          pruned_trials: 24
          validation: {untuned: 0.3586, tuned: 0.3812}
          space:
            train.lr: {low: 0.003, high: 0.2, log: true}
            train.weight_decay: {low: 1.0e-09, high: 0.001, log: true}
            model.lambda_node: {low: 0.01, high: 1.0, log: true}
            model.lambda_label: {low: 0.01, high: 1.0, log: true}
            model.hidden: [32, 64, 128]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [1, 2]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
        sage:
          study: a1f0a749b6bc1f60
          best_trial: 2
          failed_trials: 0
          pruned_trials: 26
          validation: {untuned: 0.2133, tuned: 0.3483}
          space:
            train.lr: {low: 0.003, high: 0.2, log: true}
            train.weight_decay: {low: 1.0e-09, high: 0.001, log: true}
            model.hidden: [32, 64, 128]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.layers: [1, 2]
            model.norm_layer: [none, layer, batch]
            model.learned_residual: [false, true]
            model.linear_head: [false, true]
        multifix:
          study: 39cb3efc7a14d97e
          best_trial: 1
          failed_trials: 0
          pruned_trials: 27
          validation: {untuned: 0.3332, tuned: 0.3667}
          space:
            train.lr: {low: 0.003, high: 0.2, log: true}
            train.weight_decay: {low: 1.0e-09, high: 0.001, log: true}
            model.hidden: [32, 64, 128]
            model.dropout: {low: 0.0, high: 0.8, step: 0.1}
            model.variant: [linear, mlp1, mlp3]
            model.label_layers: [1, 2, 3, 5]
            model.position_scale: {low: 0.3, high: 10.0, log: true}
            train.label_masking: [0.0, 0.5]
        fusion:
          study: 0ac7ee054f672468
          best_trial: 24
          failed_trials: 0
          pruned_trials: 26
          validation: {untuned: 0.446, tuned: 0.4474}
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
