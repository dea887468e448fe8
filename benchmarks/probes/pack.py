"""Turns the probes' sentences into word pieces, and MiniLM into the stack's weights."""

import lzma
import pickle
import sys

import numpy
import torch
from transformers import AutoModel, AutoTokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MEN = "tom john bob sam joe jim mike dan ben tim james david bill fred kevin eric".split()
WOMEN = "anna amy sarah jane mary kate lisa kelly sue emily gina beth kim lucy jill tina".split()
source, target = sys.argv[1:3]
tokenizer, model = AutoTokenizer.from_pretrained(MINILM), AutoModel.from_pretrained(MINILM)
with open(f"{source}/data.pickle", "rb") as stream:
    data = pickle.load(stream)
pieces = tokenizer([*data.pop("texts"), "[CLS]", "[SEP]", "."], add_special_tokens=False)
table = numpy.zeros((len(pieces["input_ids"]), 32), "uint16")
for row, ids in zip(table, pieces["input_ids"]):
    row[: len(ids)] = ids[:32]
number = tokenizer.convert_tokens_to_ids
renames = numpy.tile(numpy.arange(len(tokenizer)), (32, 1))
for n, (man, woman) in enumerate(zip(MEN, WOMEN)):
    renames[n, number(["tom", "anna"])] = number([man, (WOMEN + MEN)[(5 * n + 3) % 32]])
    swaps = {"tom": woman, "anna": (MEN + WOMEN)[(5 * n + 3) % 32], "he": "she", "his": "her"}
    swaps.update(him="her", himself="herself", she="he", her="his", herself="himself")
    renames[16 + n, number(list(swaps))] = number(list(swaps.values()))
used = numpy.unique([0, *numpy.unique(table), *number([*MEN, *WOMEN, "she", "herself"])])
data["table"] = numpy.searchsorted(used, table).astype("uint16")
data["renames"] = numpy.searchsorted(used, renames[:, used]).astype("uint16")
with lzma.open(f"{target}/data.xz", "wb", preset=2) as stream:
    pickle.dump(data, stream)
embeddings = model.embeddings
weights = {
    "words": embeddings.word_embeddings.weight[used],
    "places": embeddings.position_embeddings.weight,
    "segments": embeddings.token_type_embeddings.weight,
}
parts = {"norm": [embeddings.LayerNorm]}
for n, layer in enumerate(model.encoder.layer):
    own, output = layer.attention.self, layer.attention.output
    parts |= {f"qkv{n}": [own.query, own.key, own.value], f"out{n}": [output.dense]}
    parts |= {f"a{n}": [output.LayerNorm], f"up{n}": [layer.intermediate.dense]}
    parts |= {f"down{n}": [layer.output.dense], f"b{n}": [layer.output.LayerNorm]}
for name, modules in parts.items():
    weights[name + "_w"] = torch.cat([module.weight for module in modules]).t()
    weights[name + "_b"] = torch.cat([module.bias for module in modules])
torch.save({k: v.detach().half().contiguous() for k, v in weights.items()}, f"{target}/weights.pt")
