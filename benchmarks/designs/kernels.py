import torch, numpy as np, pickle, torch.nn.functional as F

R = "xIntent xNeed xAttr xEffect xReact xWant oEffect oReact oWant".split()
m = torch.load("runs/designs/means.pt")
D = pickle.load(open("runs/designs/data.pickle", "rb"))
S = D["stories"]
y = torch.tensor(S["label"]).float()
sg = 2 * y - 1
LM = [torch.load(f"runs/designs/{n}.1.scores")[0] for n in "lm lm_choice A_cross_ft MC_ft".split()]


def by(vs):
    return torch.stack([v.float() for v in vs], 1).unflatten(0, (-1, 6))


def n(x):
    return F.normalize(x, dim=-1)


def c(x):
    return n(x - x.mean((0, 1)))


def u(x):
    x = x.flatten(1)
    return x / x.square().sum(1).mean().sqrt()


def end(x):
    return u(x[:, 5] - x[:, 4])


def cos(x, z=None):
    z = x if z is None else z
    return u(torch.einsum("nerd,nsd->ners", x[:, :4], z[:, 5] - z[:, 4]))


def white(x, p=0.5, k=None, eps=0.1):
    x = x - x.mean((0, 1))
    f = x.flatten(0, 2)
    l, V = torch.linalg.eigh(f.T @ f / len(f))
    l, V = l.flip(0)[:k], V.flip(1)[:, :k]
    return n(x @ V / (l + eps * l.mean()) ** p)


def lr(K, t, C):
    a = torch.zeros(len(t))
    f = a
    for _ in range(4):
        p = f.sigmoid()
        w = (p * (1 - p)).clamp(min=1e-3)
        a = torch.cholesky_solve(
            (f + (t - p) / w)[:, None], torch.linalg.cholesky(K + torch.diag(1 / (C * w)))
        )[:, 0]
        f = K @ a
    return a


def oof(K, C=1, seed=1, size=None):
    h = [torch.tensor(p) for p in np.array_split(np.random.default_rng(seed).permutation(1871), 2)]
    s = torch.zeros(1871)
    for a, b in (h, h[::-1]):
        a = a[:size]
        s[b] = K[b][:, a] @ lr(K[a][:, a], y[a], C)
    return s


def stack(*z):
    z = torch.stack(z, 1)
    w = torch.zeros(z.size(1))
    for _ in range(6):
        p = (z @ w).sigmoid()
        w = w + torch.linalg.solve((z.T * (p * (1 - p))) @ z, z.T @ (y - p))
    d = z @ w * sg
    return torch.tensor([100 * (d > 0).float().mean(), F.softplus(-d).mean(), *w])


def show(name, *xs, C=1):
    K = sum(x if x.shape == (1871, 1871) else x @ x.T for x in xs)
    s = oof(K, C)
    al = torch.stack([stack(oof(K, C, k) if k > 1 else s) for k in (1, 2)]).mean(0)
    st = torch.stack([stack(l, s) for l in LM]).mean(0)
    print(
        f"{name:34} alone {al[0]:.1f} {al[1]:.3f}  stack {st[0]:.1f} {st[1]:.4f} w {st[2]:.2f} {st[3]:.2f}",
        flush=True,
    )


T = by([m["text"], m["prompt"]])
K = by([m["atomic", r] for r in R])
B = by([m["built_in", r] for r in "xIntent xEffect oEffect xAttr".split()])


def bil(x):
    P = x[:, :4].mul(torch.tensor([0.5, 0.5, 0.7, 1.0])[:, None, None]).sum(1).flatten(1)
    E = (x[:, 5] - x[:, 4]).flatten(1)
    G = (P @ P.T) * (E @ E.T)
    return G / G.diag().mean()


def full(name, K, T=T, *more):
    f = c(K[:, :, [2, 4, 7]])
    A = torch.cat([c(T), c(K)], 2)
    show(name, end(T), cos(n(T)), end(c(K)), cos(A) * 1.5, bil(f), *more)


def knn(q, X, Y, N, k=32, t=0.1):
    out = []
    s, i = zip(*[(p @ X.T).topk(k) for p in q.split(1024)])
    s, i = torch.cat(s), torch.cat(i)
    for j in range(9):
        w = (s / t).softmax(1) * N[i, j]
        out.append(
            F.embedding_bag(
                i,
                Y[:, j].contiguous(),
                per_sample_weights=w / w.sum(1, keepdim=True).clamp(min=1e-9),
                mode="sum",
            )
        )
    return by(out)


def ridge(X, Y, N, l=1):
    X = F.pad(X, (0, 1), value=1)
    W = []
    for j in range(9):
        Z = X.T * N[:, j].sqrt()
        W.append(torch.linalg.solve(Z @ X + l * torch.eye(X.size(1)), Z @ Y[:, j]))
    return lambda q: by([F.pad(q, (0, 1), value=1) @ w for w in W])


def pos(x):
    return torch.stack([x[:, :4].mean(1), x[:, 3]], 1)


def cos2(x):
    return u(torch.einsum("nerd,nsd->ners", pos(x), x[:, 5] - x[:, 4]))


def dot2(x):
    return u(torch.einsum("nerd,nrd->ner", pos(x), x[:, 5] - x[:, 4]))


def diag(x):
    return u(pos(x) * (x[:, 5] - x[:, 4])[:, None])


def pca(x, k, p=0):
    x = x.flatten(2)
    x = x - x.mean((0, 1))
    f = x.flatten(0, 1)
    l, V = (
        torch.linalg.eigh(f.T @ f / len(f))
        if f.size(1) < 800
        else (lambda U, s, V: (s.flip(0) ** 2 / len(f), V.flip(1)))(*torch.svd_lowrank(f, k + 10))
    )
    return (x @ V.flip(1)[:, :k] / l.flip(0)[:k] ** p)[:, :, None]
