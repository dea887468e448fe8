// A frozen copy of the encoder encodes each knowledge sentence once.
local experiment = import '../lib/experiment.libsonnet';
local encoder = 'sentence-transformers/all-MiniLM-L6-v2';
experiment(data='story_cloze', encoder=encoder, variant='gdin', lr=1e-4)
+ { dataset_reader+: { instance_builder+: { knowledge_encoder: encoder } } }
