local sliding_window = import '../lib/sliding_window.libsonnet';
sliding_window(data='mctest', window_sizes=std.range(2, 30))
