"""Made-up records, in the forms that the public data sets come in."""

import gzip
import html
import json
import re
from collections import Counter
from itertools import permutations

import pytest

from implicitce import Input, InputError
from implicitce.interactions.events import read_events
from implicitce.interactions.input_settings import InputSettings
from implicitce.interactions.lists import read_item_names
from implicitce.interactions.reader import read_domains, read_interactions

PAPERS = [
    (["Zoë", "Ann 0001"], "KDD", 2011),
    (["Zoë", "Ann 0001", "Bo"], "Graphs & Trees", 2012),
    (["Bo"], "KDD", 2012),
    (["Zoë", "Bo"], "KDD", 2013),
    (["Zoë"], "KDD", 2015),
    (["Bo"], "", 2016),
]
COAUTHORS = {("Zoë", "Ann 0001"): 2, ("Zoë", "Bo"): 1, ("Ann 0001", "Bo"): 1}
COAUTHORS |= {pair[::-1]: count for pair, count in COAUTHORS.items()}
VENUES = {("Zoë", "KDD"): 2, ("Bo", "KDD"): 1}


def pairs(read):
    return {(row["user_id"], row["item_id"]): row["weight"] for row in read.to_table().to_pylist()}


def both(path, **settings):
    return list(map(pairs, read_domains(*InputSettings.parse(settings).domains(path, path))))


def dblp(doctype='<!DOCTYPE dblp SYSTEM "dblp.dtd">'):
    records = ["<www><author>Bo</author><author>B. O.</author><year>2011</year></www>"]
    for authors, venue, year in PAPERS:
        kind, field = ("inproceedings", "booktitle") if venue == "KDD" else ("article", "journal")
        names = "".join(f"<author>{name.replace('ë', '&euml;')}</author>" for name in authors)
        place = f"<{field}>{html.escape(venue)}</{field}>"
        records.append(
            f"<{kind}>{names}<title>On <i>x</i></title>{place}<year>{year}</year></{kind}>"
        )
    return f'<?xml version="1.0" encoding="ISO-8859-1"?>{doctype}<dblp>{"".join(records)}</dblp>'


def test_dblp_gives_earlier_coauthors_and_later_venues(tmp_path):
    path = tmp_path / "dblp.xml.gz"
    path.write_bytes(gzip.compress(dblp().encode()))
    assert both(path, cut=2013) == [COAUTHORS, VENUES]
    later = both(path, cut=2013, target_domain="coauthors")[1]
    assert later == {("Zoë", "Bo"): 1, ("Bo", "Zoë"): 1}
    assert both(path, auxiliary_domain="Venues") == both(path)[::-1]
    assert len(set(read_events(Input(path, domain="venues")).times)) == 4
    with pytest.raises(InputError, match=r"no row since 2020; .* spans 2011-01-01 to 2015-01-01"):
        both(path, cut=2020)


def test_xml_opens_no_other_file_and_must_be_whole(tmp_path):
    (tmp_path / "other.txt").write_text("Other")
    doctype = f'<!DOCTYPE dblp [<!ENTITY other SYSTEM "{tmp_path}/other.txt">]>'
    for text in (
        dblp(doctype).replace("&euml;", "&other;"),
        dblp()[:-20],
        dblp().replace("ISO", "X"),
    ):
        (tmp_path / "dblp.xml").write_text(text)
        with pytest.raises(InputError, match="cannot be read as XML"):
            read_interactions(tmp_path / "dblp.xml")


@pytest.mark.parametrize("sample", ["dblp_articles.xml", "dblp_incollections.xml"])
def test_dblps_own_records_against_a_plain_count(real_data, sample):
    path, expected = real_data / "samples" / sample, Counter()
    for record in re.split(r"</(?:article|incollection)>", path.read_text("latin-1")):
        authors = re.findall(r"<author[^>]*>(.*?)</author>", record)
        expected.update(permutations(set(map(html.unescape, authors)), 2))
    assert pairs(read_interactions(path)) == expected


def test_every_entity_of_dblps_dtd_is_known(real_data, tmp_path):
    defined = re.findall(
        r'<!ENTITY (\w+)\s+"&#(\d+);"', (real_data / "samples/dblp.dtd").read_text()
    )
    assert len(defined) > 60
    name = "".join(f"&{entity};" for entity, _ in defined)
    (tmp_path / "a.xml").write_text(dblp().replace("Zo&euml;", name))
    assert (
        "".join(chr(int(code)) for _, code in defined)
        in read_interactions(tmp_path / "a.xml").users
    )


@pytest.mark.parametrize(
    ("person", "place", "between"),
    [
        (str, str, "\n"),
        (lambda name: {"name": "Namesake", "id": name}, lambda venue: {"raw": venue}, "\n,"),
        (lambda name: {"id": "", "name": name}, lambda venue: {"raw": venue or None}, ",\n"),
    ],
    ids=["10", "12", "14"],
)
def test_aminers_versions_give_the_same(tmp_path, person, place, between):
    records = [
        {"title": "T", "authors": list(map(person, authors)), "venue": place(venue), "year": year}
        for authors, venue, year in PAPERS
    ]
    text = between.join(map(json.dumps, [{"title": "Unsigned", "year": 2011}, *records]))
    (tmp_path / "dblp.json").write_text(f"[\n{text}\n]" if "," in between else text)
    assert both(tmp_path / "dblp.json", cut=2013) == [COAUTHORS, VENUES]


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("ratings.csv", "userId,movieId,rating,timestamp\n", "{},{},{},{}"),
        ("ratings.dat", "", "{}::{}::{}::{}"),
        ("u.data", "", "{}\t{}\t{}\t{}"),
        (
            "ml.inter",
            "user_id:token\titem_id:token\trating:float\ttimestamp:float\n",
            "{}\t{}\t{}\t{}",
        ),
        (
            "Toys_5.json",
            "",
            '{{"reviewerID": "{}", "asin": "{}", "overall": {}, "unixReviewTime": {}, '
            '"helpful": [0, 1], "verified": true, "reviewTime": "01 2, 2014", "summary": "Fine"}}',
        ),
        (
            "Toys.jsonl",
            "",
            '{{"user_id": "{}", "parent_asin": "{}", "asin": "B1", "rating": {}, "title": "Fine", '
            '"timestamp": {}000, "helpful_vote": 0, "images": []}}',
        ),
    ],
)
def test_movielens_recbole_and_amazon(tmp_path, name, head, row):
    rows = [(1, "010", 4.5, 978300760), (1, 20, 3, 1378300760), (2, 20, 5, 978300761)]
    (tmp_path / name).write_text(head + "".join(row.format(*one) + "\n" for one in rows))
    assert both(tmp_path / name, cut=2013) == [
        {("1", "010"): 4.5, ("2", "20"): 5},
        {("1", "20"): 3},
    ]


def test_their_item_files_give_names(tmp_path):
    title = '"Léon": A Film'
    files = {
        "movies.dat": f"1::{title}::Drama|War\n",
        "ml.item": f"item_id:token\tmovie_title:token_seq\n1\t{title}\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, "latin-1")
        assert read_item_names(Input(tmp_path / name, encoding="latin-1")).target == {"1": title}
