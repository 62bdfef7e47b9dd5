"""A bibliography, and the paper's two domains counted from it."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.sheet import Column, Sheet
from implicitce.interactions.limits import MAX_AUTHORS
from implicitce.interactions.matrix import placement
from implicitce.interactions.roles import Role

COAUTHORS, VENUES = "coauthors", "venues"


class Paper(NamedTuple):
    authors: list[str]
    venue: str  # may be empty
    year: str


@dataclass(frozen=True)
class Papers:
    name: str
    format: str
    authors: pa.Array
    venues: pa.Array
    written_by: Sparse  # papers x authors
    published_at: Sparse  # papers x venues
    years: Array

    @classmethod
    def collect(cls, name: str, format: str, papers: Iterable[Paper]) -> "Papers":
        """Holds numbers alone for each paper. One without an author or a year is left out."""
        authors: dict[str, int] = {}
        venues: dict[str, int] = {}
        members, ends, places, years = array("i"), array("q", [0]), array("i"), array("i")
        for names, venue, year in papers:
            own = {authors.setdefault(author, len(authors)) for author in names if author}
            if len(own) > MAX_AUTHORS:
                raise InputError(
                    f"{name}: a paper has {len(own):,} authors, above the limit of {MAX_AUTHORS:,}"
                )
            if own and len(year) == 4 and year.isdecimal() and "1000" <= year < "2200":
                members.extend(own)
                ends.append(len(members))
                places.append(venues.setdefault(venue, len(venues)) if venue else -1)
                years.append(int(year))
        if not years:
            raise InputError(f"{name}: holds no paper with an author and a year, read as {format}")
        shape = len(years), len(authors)
        written_by = sparse.csr_matrix((np.ones(len(members), np.float32), members, ends), shape)
        ids = (pa.array(list(known), pa.large_string()) for known in (authors, venues))
        published_at = placement(np.array(places), len(venues))
        return cls(name, format, next(ids), next(ids), written_by, published_at, np.array(years))

    def counts(self, domain: str, years: Array) -> Sheet:
        """For each author and each of these years: papers with each co-author, or at each venue."""
        if domain not in (COAUTHORS, VENUES):
            raise InputError(f"{self.name}: its domains are {COAUTHORS} and {VENUES}, not {domain}")
        kinds = pa.large_string(), pa.large_string(), pa.float32(), pa.int32()
        titles: dict[Role, str] = {"user": "author", "item": domain}
        titles |= {"weight": "papers", "time": "year"}
        parts = list(self._yearly(domain, years))
        columns = {
            role: Column(title, pa.chunked_array([part[place] for part in parts], kinds[place]))
            for place, (role, title) in enumerate(titles.items())
        }
        return Sheet(self.name, self.format, columns, lambda row: self.name)

    def _yearly(self, domain: str, years: Array) -> Iterator[tuple[pa.Array, ...]]:
        is_people = domain == COAUTHORS
        other, items = (
            (self.written_by, self.authors) if is_people else (self.published_at, self.venues)
        )
        for year in years:
            papers = self.years == year
            counts = (self.written_by[papers].T.tocsr() @ other[papers]).tocoo()
            kept = counts.row != counts.col if is_people else np.ones(counts.nnz, bool)
            yield (
                self.authors.take(counts.row[kept]),
                items.take(counts.col[kept]),
                pa.array(counts.data[kept]),
                pa.array(np.full(kept.sum(), year, np.int32)),
            )
