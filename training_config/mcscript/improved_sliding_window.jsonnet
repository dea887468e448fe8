local sliding_window = import '../lib/sliding_window.libsonnet';
sliding_window(data='mcscript', window_sizes=std.range(2, 30))
