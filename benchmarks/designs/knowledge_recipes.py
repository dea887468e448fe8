from benchmarks.designs.knowledge_by_fine_tuning import *
import sys, re
from gdin_allennlp.knowledge.retrieval import _plain
from benchmarks.designs.prepare import past

name, E, tails, named, dim, p, lr0 = (
    sys.argv[1],
    int(sys.argv[2]),
    float(sys.argv[3]),
    int(sys.argv[4]),
    int(sys.argv[5]),
    float(sys.argv[6]),
    float(sys.argv[7]),
)
t0 = time.time()
torch.manual_seed(0)
random.seed(0)
mu = (Y * N[..., None]).sum(0) / N.sum(0)[:, None]
Yc = (Y - mu) * (N > 0)[..., None]
w = N.sqrt()
f = (Yc * w[..., None].sqrt()).flatten(0, 1)
l, V = torch.linalg.eigh(f.T @ f / len(f))
l, V = l.flip(0)[:dim], V.flip(1)[:, :dim]
Pj = V * (l / l.mean()) ** -p
Yc = Yc @ Pj
head = torch.nn.Linear(384, 9 * dim)
Xp = F.pad(X, (0, 1), value=1)
W = torch.cat(
    [
        torch.linalg.solve((Xp.T * w[:, j]) @ Xp + torch.eye(385), (Xp.T * w[:, j]) @ Yc[:, j])
        for j in range(9)
    ],
    1,
)
head.weight.data, head.bias.data = W[:-1].T.contiguous(), W[-1].clone()
who = [(x, x + "'s") for x in "Tom Anna John Mary Bob Amy Sam Kate Joe Gina".split()] + [
    ("he", "his"),
    ("she", "her"),
    ("I", "my"),
] * 2
pe = [past(e) if e.startswith("PersonX ") else e for e in ev] if named else None


def say(i):
    if not named:
        return _plain([ev[i]])[0]
    t = pe[i]
    x, y, z = random.choice(who), random.choice(who[:10]), random.choice(who[:10])
    for k, (a, b) in zip("XYZ", (x, y, z)):
        t = t.replace(f"Person{k}'s", b).replace(f"Person{k}", a)
    return re.sub("_+", "something", t)


kept = [i for i, e in enumerate(ev) if "__" not in e and "PersonZ" not in e]
tr = D["atomic"]["triples"]
tr = tr[np.isin(tr[:, 1], [2, 3, 4, 5])]
M = int(tails * len(ev))
steps = E * -(-(len(ev) + M) // 64)
opt = torch.optim.AdamW(
    [
        {"params": [p for p in enc.parameters() if p.requires_grad]},
        {"params": head.parameters(), "lr": 1e-3},
    ],
    lr0,
    fused=True,
)
sch = torch.optim.lr_scheduler.LambdaLR(
    opt, lambda s: min((s + 1) / (0.1 * steps), (steps - s) / (0.9 * steps), 1)
)
enc.train()
for e in range(E):
    t = tr[np.random.randint(len(tr), size=M)]
    P = tok(
        [say(i) for i in range(len(ev))]
        + [D["texts"][r].replace("Tom", random.choice(who)[0], 1) for r in t[:, 2]]
    )
    I = torch.tensor([*range(len(ev)), *[kept[i] for i in t[:, 0]]])
    L = torch.tensor([len(p) for p in P])
    bs = list((L + 3 * torch.rand(len(L))).argsort().split(64))
    random.shuffle(bs)
    tot = 0
    for b in bs:
        s, g = enc([(P[i], []) for i in b])
        l = (
            (head(n(mean(s, g >= 0))).view(-1, 9, dim) - Yc[I[b]]).square().sum(-1) * w[I[b]]
        ).mean()
        l.backward()
        opt.step()
        sch.step()
        opt.zero_grad()
        tot += l.item()
    print(tot / len(bs), time.time() - t0)
torch.save(
    {"encoder." + k: v for k, v in enc.state_dict().items()}
    | {"head." + k: v for k, v in head.state_dict().items()},
    f"runs/designs/{name}.pt",
)
with torch.no_grad():
    v = emb(texts)
    k = head(v).view(-1, 6, 9, dim)
    torch.save((v, k, Pj), f"runs/designs/{name}.k")
    full(name, k @ V.T)
    k = c(k)
    show("no text", end(k), cos(k) * 1.5, bil(k[:, :, [2, 4, 7]]))
