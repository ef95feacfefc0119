"""tau2's large databases, shared between runs.

Loading airline's and hashing it takes about half a second, and tau2's evaluator does both twice for
each grade. Here a run copies only the records that it touches, and hashes only those that differ.
"""

import json
import pickle
from collections.abc import Iterator, Mapping
from typing import Any


class _Original:
    """The records of one table as they were loaded. Nothing changes them."""

    def __init__(self, records: Mapping[str, Any]) -> None:
        self.records = records
        self._pickles: dict[str, bytes] = {}
        self._texts: dict[str, str] = {}

    def __deepcopy__(self, memo: object) -> "_Original":
        return self

    def copy_of(self, key: str) -> Any:
        if key not in self._pickles:
            self._pickles[key] = pickle.dumps(self.records[key])
        return pickle.loads(self._pickles[key])

    def text_of(self, key: str) -> str | None:
        if key in self.records and key not in self._texts:
            self._texts[key] = _text(self.records[key])
        return self._texts.get(key)


class _Table(Mapping[str, Any]):
    """Stands in for a dict of records. tau2's tools add and change records, and remove none."""

    def __init__(self, records: Mapping[str, Any]) -> None:
        self._original = _Original(records)
        self._own: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self._own:
            self._own[key] = self._original.copy_of(key)
        return self._own[key]

    def __setitem__(self, key: str, record: Any) -> None:
        self._own[key] = record

    def __contains__(self, key: object) -> bool:
        return key in self._own or key in self._original.records

    def __iter__(self) -> Iterator[str]:
        return iter({**self._original.records, **self._own})

    def __len__(self) -> int:
        return len(self._original.records.keys() | self._own.keys())

    def changes(self) -> dict[str, str]:
        texts = ((key, _text(record)) for key, record in self._own.items())
        return {key: text for key, text in texts if text != self._original.text_of(key)}


class SharedDatabase:
    """Stands in for a database whose fields are all dicts of records. `deepcopy` of it is cheap."""

    def __init__(self, database: Any) -> None:
        vars(self).update({name: _Table(records) for name, records in database})

    def model_dump(self) -> dict[str, dict[str, str]]:
        """What tau2 hashes. Two copies give the same exactly where their whole dumps would."""
        return {name: table.changes() for name, table in vars(self).items()}


def _text(record: Any) -> str:
    """Spelled as for tau2's own hash, in which `1` is not `1.0`."""
    return json.dumps(record.model_dump(), sort_keys=True, default=str)
