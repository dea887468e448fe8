local experiment = import '../lib/experiment.libsonnet';
local sources = import '../lib/knowledge.libsonnet';
experiment(data='story_cloze', encoder='sentence-transformers/all-MiniLM-L6-v2', variant='best', lr=1e-4,
           knowledge=sources.regression('data/atomic'), relations=sources.atomic_relations)
+ { model+: { scene_weight: 0.65 } }
