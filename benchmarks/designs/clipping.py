from benchmarks.designs.heads import *
import tarfile, io
from benchmarks.probe import *

recs = list(RecordFile("runs/study/scenes/story_cloze_dev.jsonl"))
texts = [t for r in recs for t in anonymous([*r.passage, *r.choices], r.scene)]
x = KnowledgeRegression("data/atomic").vectors(texts, SOCIAL_RELATIONS).unflatten(0, (-1, 6))
torch.save(x, "runs/designs/Patomic.pt")
Y = y.long()
w = torch.load(
    io.BytesIO(
        tarfile.open("runs/study/story_cloze/minilm_best.1/model.tar.gz")
        .extractfile("weights.th")
        .read()
    )
)
a = KnowledgeMatcher(9, 384)
a.load_state_dict({k[8:]: v for k, v in w.items() if k.startswith("matcher")})
b = fit(x, Y)
for mm in (a, b):
    s = mm(x[:, :4], x[:, 4:])[0]
    print(
        F.cross_entropy(s, Y).item(),
        (s.argmax(1) == Y).float().mean(),
        {k: round(v.norm().item(), 2) for k, v in mm.state_dict().items()},
        mm.places.data,
        mm.likeness.data,
    )
print(
    [
        F.cosine_similarity(p.flatten(), q.flatten(), 0).item()
        for p, q in zip(a.parameters(), b.parameters())
    ]
)
print("5-fold", cross_validate(x, Y, None).mean(1), "935", cross_validate(x, Y, 935).mean(1))
