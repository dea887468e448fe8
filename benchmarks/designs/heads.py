from benchmarks.designs.kernels import *
from torch import nn
import time

vs = torch.load("runs/designs/reg.pt")
KK = vs["text"][1]


class H(nn.Module):
    def __init__(s, S=10, own=1, cosw=1, diag=0, rank=0, att=0, bil=0):
        super().__init__()
        s.o = dict(own=own, cos=cosw, diag=diag, rank=rank, att=att, bil=bil)
        z = lambda *a: nn.Parameter(torch.zeros(*a))
        s.own = z(S, 384)
        s.pairs = z(2, S, S)
        s.diag = z(S, 384)
        s.pos = nn.Parameter(torch.tensor([0, 0, 0, 1.0]))
        s.t = z(1)
        if rank:
            s.proj = nn.Parameter(torch.randn(S * 384, rank) * 0.1)
            s.r = z(rank)
        if bil:
            s.B = z(384, 384)

    def forward(s, x):
        o = s.o
        e, ch = x[:, :4], x[:, 4:]
        r = o["own"] * torch.einsum("ncsd,sd->nc", ch, s.own)
        if o["att"]:
            a = (s.pos + 3 * s.t * torch.einsum("ned,ncd->nce", e[:, :, 0], ch[:, :, 0])).softmax(
                -1
            )
            P = torch.einsum("nce,nerd->ncrd", a, e)
            r = r + o["cos"] * torch.einsum("ncrs,rs->nc", P @ ch.mT, s.pairs[0])
        else:
            p = pos(x)
            r = r + o["cos"] * torch.einsum(
                "ners,ers->n", (p[:, None] @ ch[:, :, None].mT).flatten(0, 1), s.pairs
            ).view(-1, 2)
            P = p.mean(1, keepdim=True)
        if o["diag"]:
            r = r + o["diag"] * (P * ch * s.diag).sum((2, 3))
        if o["rank"]:
            r = r + ((P.flatten(2) @ s.proj) * (ch.flatten(2) @ s.proj)) @ s.r
        if o["bil"]:
            r = r + o["bil"] * ((P @ s.B) * ch).sum((2, 3))
        return r


def go(name, x, make=None, lr=0.03, eps=1e-8, size=None, ep=3, seeds=(1, 2), **o):
    out = []
    t0 = time.time()
    for seed in seeds:
        torch.manual_seed(seed)
        h = [torch.tensor(p) for p in np.array_split(np.random.default_rng(1).permutation(1871), 2)]
        sc = torch.zeros(1871)
        for a, b in (h, h[::-1]):
            a = a[:size]
            mo = make() if make else H(x.size(2), **o)
            opt = torch.optim.AdamW(mo.parameters(), lr, eps=eps, fused=True)
            st = ep * -(-len(a) // 16)
            sch = torch.optim.lr_scheduler.LambdaLR(
                opt, lambda s: min((s + 1) / (0.1 * st), (st - s) / (0.9 * st), 1)
            )
            for _ in range(ep):
                for i in a[torch.randperm(len(a))].split(16):
                    F.cross_entropy(mo(x[i]), y[i].long()).backward()
                    opt.step()
                    sch.step()
                    opt.zero_grad()
            with torch.no_grad():
                sc[b] = torch.cat([mo.eval()(x[i]) for i in b.split(64)]).diff()[:, 0]
        out.append(torch.cat([stack(sc)[:2], torch.stack([stack(l, sc) for l in LM]).mean(0)]))
    print(
        f"{name:28}",
        o,
        lr,
        "alone %.1f %.3f stack %.1f %.4f w %.2f %.2f" % tuple(torch.stack(out).mean(0)),
        f"{time.time() - t0:.0f}s",
        flush=True,
    )
    return sc


X = n(torch.cat([T[:, :, :1], KK], 2))
