from benchmarks.designs.heads import *

for lr in (0.03, 0.1):
    go("plain", X, lr=lr, own=0.3)
go("plain", X, lr=0.1, own=0.1)
go("plain", X, lr=0.3, own=0.03)
go("plain", X, lr=0.1, own=0)
go("diag", X, lr=0.1, own=0.1, diag=0.5)
go("diag", X, lr=0.1, own=0.1, diag=2)
go("bil", X, lr=0.1, own=0.1, bil=0.02)
go("bil", X, lr=0.1, own=0.1, bil=0.1)
go("att", X, lr=0.1, own=0.1, att=1, cosw=2)
go("att", X, lr=0.1, own=0.1, att=1, cosw=2, diag=1)
go("centred", c(X), lr=0.1, own=0.1)
go("knowledge only", X[:, :, 1:], lr=0.1, own=0.1)
go("prompt", n(torch.cat([T[:, :, :1], vs["prompt"][1]], 2)), lr=0.1, own=0.1)
