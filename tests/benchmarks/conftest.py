import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

# Benchmarks are scripts, outside the package.
sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))


@pytest.fixture(scope="session")
def cold_start_folder(tmp_path_factory, synthetic):
    """Synthetic data, laid out as the Amazon sets are."""
    folder = tmp_path_factory.mktemp("cold_start")
    target, cold = synthetic.target.to_table().to_pandas(), synthetic.target.users[:30]
    is_cold = target.user_id.isin(cold)
    held_out = target[is_cold & target.item_id.isin(target.item_id[~is_cold])]
    tables = {
        "auxiliary": synthetic.auxiliary.to_table().to_pandas(),
        "target": target,
        "splits": pd.DataFrame({"user_id": cold, "split": "test"}),
        "heldout_rows": held_out.assign(split=np.resize(["valid", "test"], len(held_out))),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv.gz", index=False)
    return folder
