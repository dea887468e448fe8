local experiment = import '../lib/experiment.libsonnet';
experiment(data='mcscript', encoder='sentence-transformers/all-MiniLM-L6-v2', variant='gdin', lr=1e-4)
