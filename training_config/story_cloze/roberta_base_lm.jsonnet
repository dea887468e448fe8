local experiment = import '../lib/experiment.libsonnet';
experiment(data='story_cloze', encoder='FacebookAI/roberta-base', variant='lm', lr=2e-5)
