local sliding_window = import '../lib/sliding_window.libsonnet';
sliding_window(data='mcscript')
