"""Ingest on Beam: shards are read side by side, and each user's rows meet in one bucket.

The driver sees each user's total weight in each domain, never the rows. That is all that the
filter and the split depend on, so it runs the very functions that one process does.
"""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from implicitce.components.beam_jobs import run_tasks
from implicitce.components.beam_settings import BeamSettings
from implicitce.components.drift.profile import AUXILIARY, TARGET, Census, FileProfile
from implicitce.components.files import write_whole
from implicitce.components.merged_census import FULL_SKETCH, census_of, merge_profiles
from implicitce.components.scratch import Scratch
from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.matrix import Interactions, sorted_codes
from implicitce.interactions.reader import ROWS, anchored, from_rows, no_rows, roles_of, rows_in
from implicitce.interactions.shards import list_shards
from implicitce.interactions.source import Input
from implicitce.interactions.split import Cohort, user_hashes

DOMAINS = (AUXILIARY, TARGET)

_BUCKET_BYTES = 2**25  # of input files
_MIN_BUCKETS, _MAX_BUCKETS = 4, 4096

_Block = tuple[int, bytes]  # a shard's number, and its rows for one bucket


@dataclass(frozen=True)
class Buckets:
    scratch: Scratch
    shards: tuple[tuple[str, Input], ...]  # the domain, and one of its files
    count: int

    @classmethod
    def fill(cls, inputs: Mapping[str, Input], beam: BeamSettings, scratch: Scratch) -> "Buckets":
        dated = {domain: anchored(one, one.open(roles_of(one))) for domain, one in inputs.items()}
        shards = tuple(
            (domain, given.replace(shard))
            for domain, given in dated.items()
            for shard in list_shards(given.path)
        )
        size = sum(shard.path.stat().st_size for _, shard in shards)
        count = int(np.clip(size // _BUCKET_BYTES, _MIN_BUCKETS, _MAX_BUCKETS))
        buckets = cls(scratch, shards, count)
        run_tasks(beam, len(shards), buckets.scatter, buckets.gather)
        scratch.raise_refusal()
        for domain, given in inputs.items():
            if not buckets._filled(domain):
                raise no_rows(given)
        return buckets

    def scatter(self, number: int) -> Iterator[tuple[int, _Block]]:
        """On a worker."""
        with self.scratch.noting_refusal(number):
            _, shard = self.shards[number]
            (opened,) = shard.open(roles_of(shard))
            rows = rows_in(opened, shard.selection)
            if not rows.num_rows:
                return
            users, codes = sorted_codes(rows["user_id"])
            homes = self._homes(users)[codes]
            # Stable, so that repeats of a pair are added up in the order that one process has.
            rows, start = rows.take(np.argsort(homes, kind="stable")), 0
            for bucket, size in enumerate(np.bincount(homes)):
                if size:
                    yield bucket, (number, _encode(rows.slice(start, size)))
                start += size

    def gather(self, group: tuple[int, Iterable[_Block]]) -> None:
        """On a worker."""
        with self.scratch.noting_refusal(len(self.shards) + group[0]):
            self._gather(group[0], sorted(group[1]))

    def _gather(self, bucket: int, blocks: list[_Block]) -> None:
        for domain in DOMAINS:
            own = [_decode(block) for shard, block in blocks if self.shards[shard][0] == domain]
            if not own:
                continue
            name, matrix = f"{domain}-{bucket}", from_rows(own, domain)
            totals = {"id": matrix.users, "total": matrix.weights.sum(1).A.ravel()}
            counts = {"id": matrix.items, "users": matrix.weights.getnnz(axis=0)}
            self.scratch.write_matrix(name, matrix)
            self.scratch.write(f"{name}.users", pa.table(totals))
            self.scratch.write(f"{name}.items", pa.table(counts))
            if matrix.weights.nnz:
                profile = FileProfile.of(matrix, False).model_dump_json()
                write_whole(self.scratch.folder / f"{name}.profile", profile.encode())

    def totals(self, domain: str) -> Interactions:
        """The domain's users, as if all that each did were with one item."""
        table = self._joined(domain, "users").sort_by("id")
        weights = sparse.csr_matrix(table["total"].to_numpy()[:, None])
        return Interactions(table["id"].to_numpy(), np.array(["total"], object), weights)

    def census(self, totals: Mapping[str, Interactions], endings: Mapping[str, bool]) -> Census:
        profiles = {domain: self._profile(domain) for domain in DOMAINS}
        items = {domain: self._joined(domain, "items") for domain in DOMAINS}
        return census_of(profiles, items, totals, endings)

    def write(self, users: Mapping[Path, Ids], beam: BeamSettings) -> None:
        """Write these users' examples into each folder, a file for each bucket."""
        for split, ids in enumerate(users.values()):
            homes = self._homes(ids)
            order = np.argsort(homes, kind="stable")
            ends = np.cumsum(np.bincount(homes, minlength=self.count))[:-1]
            for bucket, own in enumerate(np.split(ids[order], ends)):
                table = pa.table({"id": pa.array(own, pa.large_string())})
                self.scratch.write(f"split{split}-{bucket}", table)
        run_tasks(beam, self.count, _Writer(self, tuple(users)).write)

    def matrix(self, domain: str, bucket: int) -> Interactions:
        name = f"{domain}-{bucket}"
        return self.scratch.read_matrix(name) if self.scratch.has(name) else _nobody()

    def _profile(self, domain: str) -> FileProfile:
        files = sorted(self.scratch.folder.glob(f"{domain}-*.profile"))
        parts = [FileProfile.model_validate_json(file.read_bytes()) for file in files]
        if all(len(part.sketch) == FULL_SKETCH for part in parts):
            return merge_profiles(parts)
        # A bucket this small has a coarser sketch than the whole, which is then small too.
        tables = [self.matrix(domain, bucket).to_table() for bucket in self._filled(domain)]
        return FileProfile.of(from_rows([table.cast(ROWS) for table in tables], domain), False)

    def _joined(self, domain: str, kind: str) -> pa.Table:
        names = [f"{domain}-{bucket}.{kind}" for bucket in self._filled(domain)]
        return pa.concat_tables(map(self.scratch.read, names))

    def _filled(self, domain: str) -> list[int]:
        return [bucket for bucket in range(self.count) if self.scratch.has(f"{domain}-{bucket}")]

    def _homes(self, users: Ids) -> Array:
        """The hash's low digits: its high ones decide the split."""
        return np.asarray((user_hashes(users) * 2.0**53).astype(np.int64) % self.count, np.int16)


@dataclass(frozen=True)
class _Writer:
    buckets: Buckets
    folders: tuple[Path, ...]

    def write(self, bucket: int) -> None:
        from implicitce.components.examples import write_users  # imports TensorFlow

        scratch = self.buckets.scratch
        domains = [self.buckets.matrix(domain, bucket) for domain in DOMAINS]
        for split, folder in enumerate(self.folders):
            users = scratch.read(f"split{split}-{bucket}")["id"].to_numpy()
            if len(users) or not bucket:  # an empty split still needs a file
                draft = scratch.folder / uuid.uuid4().hex
                write_users(Cohort(*(domain.for_users(users) for domain in domains)), draft)
                folder.mkdir(parents=True, exist_ok=True)
                for file in draft.iterdir():
                    file.replace(folder / f"{bucket:05}-{file.name}")


def _nobody() -> Interactions:
    none = np.array([], object)
    return Interactions(none, none, sparse.csr_matrix((0, 0), dtype=np.float32))


def _encode(rows: pa.Table) -> bytes:
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


def _decode(block: bytes) -> pa.Table:
    return pa.ipc.open_stream(block).read_all()
