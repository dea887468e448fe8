"""The predictor of every multiple-choice model."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from allennlp.common import Tqdm
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor
from more_itertools import constrained_batches

from gdin_allennlp.data.record_reader import split_share
from gdin_allennlp.schema import Json, Record

logger = logging.getLogger(__name__)

_OUTPUTS = ("prediction", "answer", "probs", "scene_probs", "truncated", "event_weights")
_PIECES_AT_ONCE = 3000


class _ReadRecord(Json):
    """JSON, as `allennlp predict` expects, that still knows its file and line."""

    def __init__(self, record: Record) -> None:
        super().__init__(record.fields)
        self.record = record


@Predictor.register("choice")
class ChoicePredictor(Predictor):
    """Without `keep_scenes`, predictions leave out the scene and its weights."""

    def __init__(
        self,
        model: Model,
        dataset_reader: DatasetReader,
        frozen: bool = True,
        keep_scenes: bool = True,
    ) -> None:
        super().__init__(model, dataset_reader, frozen)
        self._left_out = () if keep_scenes else ("scene", "event_weights")

    def predict(
        self, passage: str | Sequence[str], choices: Sequence[str], question: str = ""
    ) -> Json:
        record = Record.from_json({"passage": passage, "question": question, "choices": choices})
        return self.predict_json(_ReadRecord(record))

    def read_inputs(self, path: str) -> Iterator[Json]:
        """`allennlp predict` reads its input through this: any format, checked before any work."""
        reader = self._dataset_reader
        records = reader.records(path)
        # Someone typing into a pipe wants each answer before the next record.
        if not reader.open(split_share(path)[0]).is_pipe:
            records = reader.instance_builder.prepare(records)
        self._model.get_metrics(reset=True)
        yield from map(_ReadRecord, Tqdm.tqdm(records, desc="predicting", delay=2))

    def report(self) -> None:
        """`allennlp predict` calls this at its end."""
        if truncated := self._model.get_metrics(reset=True)["truncated"]:
            logger.warning('%d passages were cut to fit. They have "truncated": true.', truncated)

    def predict_json(self, inputs: Json) -> Json:
        return self.predict_batch_json([inputs])[0]

    def _json_to_instance(self, json_dict: Json) -> Instance:
        return self._batch_json_to_instances([json_dict])[0]

    def _batch_json_to_instances(self, json_dicts: list[Json]) -> list[Instance]:
        reader, builder = self._dataset_reader, self._dataset_reader.instance_builder
        records = [
            j.record if isinstance(j, _ReadRecord) else reader.as_record(j) for j in json_dicts
        ]
        return [builder.build(record) for record in builder.prepare(records)]

    def predict_instance(self, instance: Instance) -> Json:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[Json]:
        for instance in instances:
            self._dataset_reader.apply_token_indexers(instance)
        outputs: dict[int, Json] = {}
        for group in self._groups(instances):
            results = self._model.forward_on_instances([instances[n] for n in group])
            outputs.update(zip(group, results, strict=True))
        predictions = (_prediction(one["metadata"], outputs[n]) for n, one in enumerate(instances))
        return [{k: v for k, v in one.items() if k not in self._left_out} for one in predictions]

    def _groups(self, instances: list[Instance]) -> Iterable[Sequence[int]]:
        """A CPU is faster on a few records of one length than on many that are padded."""
        if not instances:
            return []
        if self.cuda_device >= 0 or "tokens" not in instances[0]:
            return [range(len(instances))]
        lengths = [len(instance["tokens"]) for instance in instances]
        return constrained_batches(
            sorted(range(len(instances)), key=lengths.__getitem__),
            _PIECES_AT_ONCE,
            get_len=lambda n: lengths[n] * len(instances[n]["metadata"]["record"]["choices"]),
            strict=False,
        )


def _prediction(metadata: Mapping[str, Any], output: Mapping[str, Any]) -> Json:
    record = dict(metadata["record"])
    is_a_prediction = "probs" in record and "prediction" in record
    for key in _OUTPUTS:
        if key in record:
            value, kept = record.pop(key), f"input_{key}"
            while kept in record:
                kept = f"input_{kept}"
            if not is_a_prediction:  # The user's own "answer" must not be lost under ours.
                record[kept] = value
    choices = record["choices"]
    probs = output["probs"][: len(choices)]
    best = int(probs.argmax())
    record.update(
        prediction=best, answer=choices[best], probs=probs.tolist(), truncated=metadata["truncated"]
    )
    if "scene_probs" in output:
        record["scene_probs"] = output["scene_probs"][: len(choices)].tolist()
    if "event_weights" in output:
        events = len(record["scene"]["events"])
        rows = output["event_weights"][: len(choices)].tolist()
        before = [0.0] * metadata["events_cut_off"]
        record["event_weights"] = [(before + row + [0.0] * events)[:events] for row in rows]
    return record
