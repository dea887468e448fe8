"""The tables of docs/performance.md, from results/."""

import json
from statistics import fmean

from benchmarks import ROOT
from benchmarks.question_sets import NAMES
from benchmarks.reporting import markdown
from gdin_allennlp.schema import Json

_PEERS = ("huggingface", "transformer_mc")
_DATA = {"short": "Short stories", "long": "MCScript", "stored": "Stored scenes"}
_WORK = {
    "training": "Training, ms a record",
    "memory": "Training, peak GB",
    "many": "Predicting many, ms a record",
    "few": "Predicting ten, ms a record",
    "again": "Another question on a passage, ms",
}


def _result(name: str) -> Json:
    return json.loads((ROOT / f"results/{name}.json").read_text())


def api(table: str) -> str:
    """`table` is "speed_NAME", of a run of `benchmarks.speed --name NAME`."""
    rows = []
    for data, systems in _result(table.replace("_", "/", 1))["figures"].items():
        for key, work in _WORK.items():
            if key in systems["ours"]:
                peer = min(systems[name][key] for name in _PEERS if name in systems)

                def shown(value: float, key: str = key) -> str:
                    return f"{value:.1f}" if key == "memory" else f"{1000 * value:.0f}"

                own = [systems.get(name, {}).get(key) for name in ("ours", "fast", "stock_linears")]
                cells = [f"{shown(one)} (**{one / peer:.2f}**)" if one else "" for one in own]
                rows.append([_DATA[data], work, shown(peer), *cells])
    header = ["Data", "Work", "The peer", "Ours", "Ours, `fast`", "The peer, with stock layers"]
    return markdown(header, rows)


def predicting(_: str) -> str:
    rows = []
    for data, by_count in _result("speed/commands")["predicting"].items():
        for count, systems in by_count.items():
            peer, cells = systems["huggingface"], []
            for own in systems.values():
                ratio = "" if own is peer else f" (**{own['seconds'] / peer['seconds']:.2f}**)"
                right = f", {own['accuracy']:.1%} right" if int(count) > 100 else ""
                cells.append(f"{own['seconds']:.1f} s{ratio}, {own['gigabytes']:.1f} GB{right}")
            rows.append([_DATA[data], f"{int(count):,}", *cells])
    return markdown(["Data", "Records", "The peer", "Ours", "Ours, `fast`"], rows)


def other_commands(_: str) -> str:
    by_count = _result("speed/commands")["others"]
    rows = [
        [name, *(f"{own[name]['seconds']:.1f} s" for own in by_count.values())]
        for name in next(iter(by_count.values()))
    ]
    return markdown(["Command", *(f"{count} stories" for count in by_count)], rows)


def long_passages(_: str) -> str:
    rows = []
    for key, result in _result("long_passages").items():
        (data, words, place), marks = key.split(), result["right"]
        short, whole, cut = (100 * fmean(map(int, marks[n])) for n in ("short", "whole", "cut"))
        rows.append(
            [
                *(NAMES[data], f"{int(words):,}", place, str(len(marks["short"]))),
                *(f"{short:.1f}", f"**{whole:.1f}**", f"{cut:.1f}"),
            ]
        )
    header = ["Set", "Other words", "The text is at the", "Records", "On its own"]
    return markdown([*header, "Among them", "Among them, cut"], rows)
