"""CSV and its kin. Arrow parses; Python's `csv` reads the header and finds a fault's line."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.lines import is_decoded, lines_of, not_decoded, too_long
from implicitce.interactions.formats.sheet import Column, Sheet, check_title, is_data
from implicitce.interactions.formats.truncation import ends_mid_line
from implicitce.interactions.limits import MAX_ID_BYTES, MAX_LINE_BYTES, MAX_TITLE_LINES
from implicitce.interactions.roles import Roles

_SEPARATORS = ",;\t|\x01"  # the last is Hive's
_WHOLE_LINE = "\x1f"  # a separator that text does not hold
_RATINGS = ("user_id", "item_id", "rating", "timestamp")
_MOVIELENS = {
    "*ratings.dat*": ("::", _RATINGS),
    "*movies.dat*": ("::", ("item_id", "title", "genres")),
    "u.data*": ("\t", _RATINGS),
    "u?.base*": ("\t", _RATINGS),
    "u?.test*": ("\t", _RATINGS),
}
_RECBOLE = (".inter", ".item")  # which know no quoting

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
# Arrow's own Ctrl-C handler walks Python's whole heap after each file, which is slow beside TFX.
pa.enable_signal_handlers(False)


@dataclass(frozen=True)
class _Text:
    path: str
    encoding: str
    separator: str
    quoted: bool
    header: Sequence[str] = ()
    skipped: int = 0  # lines above the first row

    def records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row of data with the line that it starts on."""
        lines = islice(lines_of(self.path, self.encoding), self.skipped, None)
        line = self.skipped + 1
        try:
            for cells, used in self.split(lines, strict):
                if is_data(cells, self.header):
                    yield line, cells
                line = self.skipped + used + 1
        except csv.Error as error:
            raise InputError(
                f"{self.place(line)}: a quoted field is not closed properly ({error}); "
                "if quotes are plain text in this file, set quoted=false"
            ) from None

    def split(self, lines: Iterator[str], strict: bool = False) -> Iterator[tuple[list[str], int]]:
        """Each record's cells, and how many lines have been used up."""
        if len(self.separator) > 1 or not self.quoted:
            cells = (line.rstrip("\r\n").split(self.separator) for line in lines)
            return ((row, used) for used, row in enumerate(cells, 1))
        tame = (line.replace("\0", "\udc00") for line in lines)  # `csv` stops at a NUL
        reader = csv.reader(tame, delimiter=self.separator, strict=strict)
        return ((row, reader.line_num) for row in reader)

    def headed_by(self, lines: list[str], number: int) -> "_Text":
        cells, used = next(self.split(iter(lines[number:])))
        return replace(self, header=cells, skipped=number + used)

    def place(self, line: int) -> str:
        """If the line is the last and has no end, that is the likelier cause of its fault."""
        later = islice(lines_of(self.path, self.encoding), line, None)
        is_cut = ends_mid_line(self.path) and next(later, None) is None
        hint = " (it ends in mid-line: the file looks truncated)"
        return f"{self.path}, line {line}{hint * is_cut}"

    def locate(self, row: int) -> str:
        return self.place(next(islice(self.records(), row, None))[0])


def read_delimited(path: str, roles: Roles) -> Sheet:
    text = _find_header(path, roles)
    columns = _without_filler(_parse(text), text.header)
    named = [Column(*pair) for pair in zip(text.header, columns, strict=True)]
    format = f"text, separated by {text.separator!r}" if len(named) > 1 else "text"
    sheet = Sheet.of(path, format, [_unpadded(column) for column in named], roles, text.locate)
    return replace(sheet, separator=text.separator)


def _find_header(path: str, roles: Roles) -> _Text:
    layout = roles.layout
    lines = list(islice(lines_of(path, layout.encoding), MAX_TITLE_LINES + 1))
    quoted = layout.quoted and not set(Path(path.lower()).suffixes) & set(_RECBOLE)
    separators, tries = [layout.separator] if layout.separator else _SEPARATORS, []
    for number in range(len(lines)):
        forms = (_Text(path, layout.encoding, one, quoted) for one in separators)
        readings = [form.headed_by(lines, number) for form in forms]
        tries.append(max(readings, key=lambda one: (roles.is_header(one.header), len(one.header))))
        if roles.is_header(tries[-1].header):
            break
    if not any(line.strip() for line in lines):
        raise InputError(f"{path}: the file is empty")
    number = roles.best_header([text.header for text in tries])
    text, where = tries[number], f"{path}, line {number + 1}"
    if roles.is_header(text.header):
        above = [next(text.split(iter([line])))[0] for line in lines[:number]]
        check_title(above, text.header, where)
    elif layout.header:
        text = replace(text, header=layout.header, skipped=0)
    elif known := [form for name, form in _MOVIELENS.items() if fnmatch(Path(path).name, name)]:
        text = _Text(path, layout.encoding, known[0][0], False, known[0][1])
    if not is_decoded(lines[number]):
        raise not_decoded(where, layout.encoding)
    roles.assign(text.header, where)  # before a large file is parsed
    return text


def _parse(text: _Text) -> list[pa.ChunkedArray]:
    if not next(text.records(), None):
        return [pa.chunked_array([], pa.string()) for _ in text.header]
    try:
        columns = _arrow_columns(text)
    except (pa.ArrowInvalid, UnicodeError):
        _check_records(text)  # Arrow's parser does not know line numbers
        columns = _arrow_columns(text, lambda row: "skip")  # so only empty rows were at fault
    # Arrow lets a stray quote swallow the lines after it, and takes rows of up to two blocks.
    chunks = (chunk for column in columns for chunk in column.chunks)
    if any(map(_is_unusual, chunks)) or _has_bare_quotes(text):
        _check_records(text)
    return columns


def _arrow_columns(text: _Text, on_odd_row: Any = None) -> list[pa.ChunkedArray]:
    is_plain, width = len(text.separator) == 1, len(text.header)
    names = [str(number) for number in range(width if is_plain else 1)]
    table = pyarrow.csv.read_csv(
        text.path,
        pyarrow.csv.ReadOptions(
            column_names=names,
            skip_rows=text.skipped,
            encoding=text.encoding,
            block_size=MAX_LINE_BYTES,
            use_threads=not on_odd_row,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=text.separator if is_plain else _WHOLE_LINE,
            quote_char='"' if text.quoted and is_plain else False,
            newlines_in_values=text.quoted,
            invalid_row_handler=on_odd_row,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if is_plain:
        return list(table.columns)
    rows = pc.split_pattern(table.column(0), text.separator)
    is_whole = pc.equal(pc.list_value_length(rows), width)
    if not (on_odd_row or pc.all(is_whole).as_py()):
        raise pa.ArrowInvalid("rows of several widths")
    return [pc.list_element(rows.filter(is_whole), place) for place in range(width)]


def _is_unusual(cells: pa.StringArray) -> bool:
    """Whether a cell holds a line break or its like, or could pass the limit."""
    content = np.frombuffer(cells.buffers()[2] or b"", np.uint8)
    is_long = len(content) > MAX_LINE_BYTES
    return bool(is_long or content.min(initial=255) <= ord("\r"))


def _has_bare_quotes(text: _Text) -> bool:
    """Whether a field may begin as `"Heroes" live` does, whose quotes Arrow would drop.

    Programs that write commas or semicolons quote properly, so those files are not read again.
    """
    if not text.quoted or text.separator in ",;":
        return False
    edge = rf"\x{ord(text.separator[0]):02x}\r\n"
    pattern = rf'[{edge}]"[^"{edge}]*" *[^" {edge}]'
    with pa.input_stream(text.path) as stream:
        end = b"\n"
        while block := stream.read(MAX_LINE_BYTES):
            if b'"' in end + block and pc.match_substring_regex(end + block, pattern).as_py():
                return True
            end = block[-MAX_ID_BYTES:]
    return False


def _check_records(text: _Text) -> None:
    for line, cells in text.records(strict=True):
        whole = "".join(cells)
        if not is_decoded(whole):
            raise not_decoded(text.place(line), text.encoding)
        if len(whole.encode()) > MAX_LINE_BYTES:
            raise too_long(f"{text.path}, line {line}")
        if len(cells) != len(text.header):
            cause = f"{len(cells)} fields where the header has {len(text.header)}"
            raise InputError(f"{text.place(line)}: {cause}")


def _without_filler(columns: list[pa.ChunkedArray], header: Sequence[str]) -> list[pa.ChunkedArray]:
    """Only rows whose first cell is blank or the header's need a closer look."""
    first = columns[0]
    is_blank = pc.or_(pc.equal(first, ""), pc.utf8_is_space(first))
    is_title = pc.or_(pc.ends_with(first, header[0] or "\0"), pc.starts_with(first, "\ufeff"))
    doubted = np.flatnonzero(pc.or_(is_blank, is_title).to_numpy())
    if not len(doubted):
        return columns
    rows = zip(*(column.take(doubted).to_pylist() for column in columns), strict=True)
    kept = np.ones(len(first), bool)
    kept[doubted] = [is_data(cells, header) for cells in rows]
    return [column.filter(pa.array(kept)) for column in columns]


def _unpadded(column: Column) -> Column:
    """Spaces around a column's name show that the file pads its fields, quoted ones too."""
    if column.title == column.title.strip():
        return column
    values = pc.utf8_trim_whitespace(column.values)
    inner = pc.replace_substring(pc.replace_substring_regex(values, '^"|"$', ""), '""', '"')
    is_quoted = pc.match_substring_regex(values, '^"([^"]|"")*"$')
    return Column(column.title, pc.if_else(is_quoted, inner, values))
