"""The predictor of every multiple-choice model."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from allennlp.common import Tqdm
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor
from more_itertools import chunked, constrained_batches

from gdin_allennlp.models.evidence import find_evidence
from gdin_allennlp.schema import Json, Prediction, Record

logger = logging.getLogger(__name__)

_PIECES_AT_ONCE = 3000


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
        return self.predict_instance(self._dataset_reader.text_to_instance(record))

    def predict_file(self, path: str, batch_size: int) -> Iterator[tuple[Record, Json]]:
        """For `allennlp predict`. The file may have any format, and is checked before any work."""
        records = self._dataset_reader.records(path)
        instances = self._dataset_reader.instance_builder.instances
        batches = chunked(instances(records), batch_size)
        if isinstance(records, Iterator):  # Someone typing into a pipe wants each answer at once.
            batches = (list(instances(batch)) for batch in chunked(records, batch_size))
        truncated = 0
        for batch in Tqdm.tqdm(batches, desc="predicting", unit=" batches", delay=2):
            for instance, prediction in zip(batch, self.predict_batch_instance(batch), strict=True):
                truncated += prediction["truncated"]
                yield instance["metadata"]["record"], prediction
        if truncated:
            logger.warning('%d passages were cut to fit. They have "truncated": true.', truncated)

    def _json_to_instance(self, json_dict: Json) -> Instance:
        return self._batch_json_to_instances([json_dict])[0]

    def _batch_json_to_instances(self, json_dicts: list[Json]) -> list[Instance]:
        reader = self._dataset_reader
        return list(reader.instance_builder.instances(map(reader.as_record, json_dicts)))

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
            get_len=lambda n: lengths[n] * len(instances[n]["metadata"]["record"].choices),
            strict=False,
        )


def _prediction(metadata: Mapping[str, Any], output: Mapping[str, Any]) -> Json:
    record = metadata["record"]
    names = ("probs", "transformer_probs", "scene_probs", "event_weights")
    own = {name: output[name][: len(record.choices)].tolist() for name in names if name in output}
    if weights := own.get("event_weights"):
        before, events = [0.0] * metadata["first_event"], len(record.scene.events)
        weights = [(before + row + [0.0] * events)[:events] for row in weights]
    evidence = None
    if "contributions" in output:
        contributions = output["contributions"][: len(record.choices)]
        evidence = find_evidence(record.scene, metadata["relations"], contributions)
    best = own["probs"].index(max(own["probs"]))
    parts = own.get("transformer_probs"), own.get("scene_probs")
    prediction = Prediction(best, own["probs"], weights, metadata["truncated"], *parts, evidence)
    return prediction.added_to(record)
