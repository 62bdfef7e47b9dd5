import pytest
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2

from implicitce import InputError
from implicitce.components.findings import INFERRED_SCHEMA
from implicitce.components.schemas import read_pinned, write_inferred

IDS = 'feature { name: "user_id" type: BYTES %s }'
WEIGHTS = 'feature { name: "target_weights" type: FLOAT %s }'
WHOLE = IDS % "" + WEIGHTS % ""
INFERRED = text_format.Parse(WHOLE, schema_pb2.Schema())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no such file"),
        ("", "needs one feature named user_id, and has 0"),
        (WHOLE + IDS % "", "needs one feature named user_id, and has 2"),
        (WHOLE + "\nfeatur {}", 'TFDV text schema: 2:1 .* no field named "featur"'),
        (WHOLE + "# caf\xe9", "cannot be read"),
        (WHOLE.replace("target_", ""), "unknown feature 'weights'"),
        (WHOLE.replace("FLOAT", "INT"), "target_weights must have the type FLOAT"),
        (IDS % 'string_domain { value: "a" }' + WEIGHTS % "", "cannot have string_domain"),
        (IDS % "" + WEIGHTS % "drift_comparator {}", "would do nothing"),
        (IDS % "" + WEIGHTS % "float_domain { min: 5 max: 1 }", "min is above its max"),
    ],
)
def test_a_faulty_schema_is_refused_with_its_cause(tmp_path, text, cause):
    file = tmp_path / "schema.pbtxt"
    if text is not None:
        file.write_text(text, "latin-1")
    with pytest.raises(InputError, match=rf"schema\.pbtxt: .*{cause}"):
        read_pinned(file, INFERRED)


def test_the_inferred_schema_can_be_pinned_and_edited_where_it_lies(tmp_path):
    file = tmp_path / INFERRED_SCHEMA
    write_inferred(INFERRED, tmp_path, None)
    assert read_pinned(file, INFERRED) == INFERRED
    file.write_text(IDS % "" + WEIGHTS % "float_domain { min: 2 }")
    write_inferred(INFERRED, tmp_path, file)
    assert read_pinned(file, INFERRED).feature[1].float_domain.min == 2
