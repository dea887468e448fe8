local experiment = import '../lib/experiment.libsonnet';
local sources = import '../lib/knowledge.libsonnet';
experiment(data='story_cloze', encoder='FacebookAI/roberta-base', variant='best', lr=2e-5,
           knowledge=sources.regression('data/atomic'), relations=sources.atomic_relations)
