from benchmarks.designs.knowledge_by_fine_tuning import *
from benchmarks.designs.heads import go

sd = torch.load("runs/designs/long.pt")
enc.load_state_dict({k[8:]: v for k, v in sd.items() if k.startswith("enc")})
_, _, Pj = torch.load("runs/designs/long.k")
V = n(Pj.T).T
K = F.linear(emb(torch.load("runs/designs/mask.pt")), sd["head.weight"], sd["head.bias"]).view(
    -1, 6, 9, 384
)
torch.save((K @ V.T, K @ torch.linalg.inv(Pj)), "runs/designs/Klong.pt")
