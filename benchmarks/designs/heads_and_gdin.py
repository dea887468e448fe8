from benchmarks.designs.heads import *

Z, U = torch.load("runs/designs/Klong.pt")
Tm = torch.load("runs/designs/Xmask.pt")[:, :, :1]
o = dict(lr=0.1, own=0.1, att=1, cosw=2, diag=1)
for name, K in (("zca", Z), ("unwhite", U)):
    go(name + " +T", n(torch.cat([Tm, K], 2)), **o)
    go(name, n(K), **o)
X = n(Z)
go("paper4", X[:, :, [0, 2, 3, 6]], **o)
go("lr", X, **{**o, "lr": 0.05})
go("lr", X, **{**o, "lr": 0.2})
go("nodiag", X, **{**o, "diag": 0})
go("bil", X, **o, bil=0.02)
go("noatt", X, **{**o, "att": 0, "cosw": 1})
go("own", X, **{**o, "own": 0.05})
go("diag2", X, **{**o, "diag": 2})
go("unnorm", Z / Z.norm(dim=-1).mean(), **o)
from gdin_allennlp.modules.gdin import Gdin

ent = torch.tensor(S["entities"])


class G(nn.Module):
    def __init__(s):
        super().__init__()
        s.p = nn.Linear(384, 64)
        s.g = Gdin(64, relations=R)
        s.o = nn.Linear(64, 1)

    def forward(s, x):
        x = s.p(x * 20)
        x = torch.cat([x[:, :, :1].expand(-1, -1, 2, -1), x], 2)
        x = torch.stack([x[:, [0, 1, 2, 3, 4]], x[:, [0, 1, 2, 3, 5]]], 1)
        return s.o(s.g(x.flatten(0, 1).flatten(1, 2))).view(-1, 2)


for lr in (1e-3, 5e-3):
    go("gdin", n(torch.cat([Tm, Z], 2)), make=G, lr=lr, seeds=(1,))
