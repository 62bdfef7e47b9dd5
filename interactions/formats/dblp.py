"""`dblp.xml`, a record at a time."""

import html.entities
from collections.abc import Iterator
from xml.etree import ElementTree

import pyarrow as pa

from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.papers import Paper, Papers

# Of the other records, `www` lists one person's names as its authors, and `proceedings` editors.
_PUBLICATIONS = {"article", "inproceedings", "incollection", "book", "phdthesis", "mastersthesis"}
_OTHER_RECORDS = {"www", "proceedings", "data", "person"}


def read_dblp(path: str) -> Papers:
    try:
        return Papers.collect(path, "dblp's XML", _papers(path))
    except (ElementTree.ParseError, LookupError) as error:  # or its encoding is unknown
        raise InputError(f"{path}: cannot be read as XML: {error}") from error


def _papers(path: str) -> Iterator[Paper]:
    # dblp's entities are HTML's, so its DTD is not needed, and no file that it names is opened.
    parser = ElementTree.XMLParser()
    parser.entity.update(html.entities.entitydefs)
    with pa.input_stream(path) as stream:
        events = ElementTree.iterparse(stream, ("start", "end"), parser)
        _, root = next(events)
        for event, record in events:
            if event == "start":
                continue
            if record.tag in _PUBLICATIONS:
                venue = _texts(record, "journal") or _texts(record, "booktitle") or [""]
                yield Paper(_texts(record, "author"), venue[0], "".join(_texts(record, "year")))
            if record.tag in _PUBLICATIONS or record.tag in _OTHER_RECORDS:
                root.clear()


def _texts(record: ElementTree.Element, tag: str) -> list[str]:
    return [" ".join("".join(field.itertext()).split()) for field in record.findall(tag)]
