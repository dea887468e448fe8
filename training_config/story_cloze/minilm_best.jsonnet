local experiment = import '../lib/experiment.libsonnet';
experiment(data='story_cloze', encoder='sentence-transformers/all-MiniLM-L6-v2', variant='best', lr=1e-4)
