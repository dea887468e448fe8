from benchmarks.designs.heads import *

Z, U = torch.load("runs/designs/Klong.pt")
P = torch.load("runs/designs/Patomic.pt")


class M(nn.Module):
    def __init__(s, own=0.025, per=0, lk=1, rec=0):
        super().__init__()
        z = lambda *a: nn.Parameter(torch.zeros(*a))
        s.own = z(9, 384)
        s.sh = z(9, 384)
        s.pairs = z(9, 9)
        s.lk = z(9 if per else 1)
        s.pos = nn.Parameter(torch.tensor([0, 0, 0, 1.0]))
        s.o = own, lk, rec

    def forward(s, x):
        own, lk, rec = s.o
        e, c = x[:, :4], x[:, 4:]
        pos = (
            s.pos
            if rec == 1
            else s.pos[3] * torch.tensor([0, 0, 0, 1.0] if rec == 0 else [0.25, 0.33, 0.5, 1])
        )
        a = (pos + lk * (torch.einsum("bcrd,berd->bcer", c, e) * s.lk).mean(-1)).softmax(-1)
        p = torch.einsum("bce,berd->bcrd", a, e)
        return ((own * s.own + s.sh * p + torch.einsum("bcrd,rs->bcsd", p, s.pairs)) * c).sum(
            (2, 3)
        )


for o in [
    {},
    dict(own=0.05),
    dict(per=1, lk=3),
    dict(lk=3),
    dict(rec=1),
    dict(rec=2),
    dict(rec=2, own=0.05, per=1, lk=3),
]:
    go(str(o), P, make=lambda: M(**o), lr=0.2)
