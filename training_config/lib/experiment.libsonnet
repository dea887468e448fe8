// A transformer on a multiple-choice data set, with or without its scene.
local data_sets = import 'data_sets.libsonnet';
local sources = import 'knowledge.libsonnet';
local training = import 'training.libsonnet';

function(
  data,
  encoder,
  variant,
  lr,
  epochs=3,
  batch_size=16,
  seed=1,
  loops=2,
  knowledge=if variant == 'best' then sources.regression() else sources.built_in,
  relations=['xIntent', 'xEffect', 'oEffect', 'xAttr'],
  start_from=null,
)
  local restorer = { knowledge: knowledge, relations: relations };
  local graph = { type: 'scene_graph', restorer: restorer };
  local variants = {
    lm: { builder: { type: 'passage' }, model: {} },
    flat: { builder: { type: 'flat', restorer: restorer }, model: {} },
    plane: { builder: graph, model: { scene_encoder: { type: 'plane' } } },
    gdin: { builder: graph, model: { scene_encoder: { type: 'gdin', loops: loops } } },
    best: {
      builder: { type: 'knowledge_match', restorer: restorer },
      model: { type: 'match_mc', matcher: { relations: std.length(relations), dim: 384 } },
    },
  };
  // The matcher learns much faster than the transformer, and each is clipped on its own.
  local matching = {
    trainer+: {
      optimizer+: { parameter_groups: [[['matcher'], { lr: 0.2 }]], group_grad_norm: 1.0 },
      grad_norm: false,
    },
  };
  training(lr, epochs, batch_size, seed) {
    dataset_reader: {
      type: data,
      instance_builder: variants[variant].builder { model_name: encoder },
    },
    train_data_path: data_sets[data].train,
    [if data_sets[data].validation != null then 'validation_data_path']: data_sets[data].validation,
    model: {
      type: 'gdin_mc',
      embedder: { type: 'pretrained_transformer', model_name: encoder },
      dropout: 0.1,
      [if start_from != null then 'initializer']: {
        regexes: [['.*', { type: 'pretrained', weights_file_path: start_from }]],
      },
    } + variants[variant].model,
    // Story Cloze's stories are of about one length as they are.
    data_loader+: { type: if data == 'story_cloze' then 'multiprocess' else 'bucketed' },
    trainer+: { validation_metric: '+merit', callbacks+: [{ type: 'chance_warning' }] },
  }
  + (if variant == 'best' then matching else {})
  + (if data == 'jsonl' then { type: 'hold_out' } else {})
