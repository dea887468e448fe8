local experiment = import '../lib/experiment.libsonnet';
experiment(data='story_cloze', encoder='FacebookAI/roberta-base', variant='best', lr=2e-5)
