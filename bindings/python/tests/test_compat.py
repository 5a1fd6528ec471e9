import shutil

import numpy as np
import pytest
from common import CASES, DTYPES, TESTDATA, digest

from tensorwire import compat

CHECKPOINTS = {path: case for path, case in CASES.items() if "checkpoint" in case.format}


@pytest.mark.parametrize("case", CHECKPOINTS.values(), ids=CHECKPOINTS)
def test_every_checkpoint(case):
    path = TESTDATA / case.path
    assert compat.list_variables(path) == sorted((it[0], list(it[2])) for it in case.tensors)
    reader = compat.load_checkpoint(path)
    for name, dtype, _, wanted in case.tensors:
        assert reader.has_tensor(name) and reader.get_variable_to_dtype_map()[name].name == dtype
        if wanted != "-":
            value = reader.get_tensor(name)
            assert digest(np.array(value, object if dtype == "string" else None)) == wanted


def test_the_answers_have_tensorflows_types():
    assert type(compat.load_variable(DTYPES, "scalar:0")) is np.float32
    assert type(compat.load_variable(TESTDATA / "mlp", "_CHECKPOINTABLE_OBJECT_GRAPH")) is bytes
    reader = compat.load_checkpoint(str(DTYPES))
    assert reader.get_tensor(b"float32").flags.writeable
    assert b"float32 (DT_FLOAT) [3,3]\n" in reader.debug_string()
    dtypes = reader.get_variable_to_dtype_map()
    assert dtypes["float32"] == np.float32 and dtypes["float32"] == "float32" != dtypes["int8"]
    assert dtypes["qint8"] != dtypes["int8"] and dtypes["int8"].as_datatype_enum == 6


def test_only_keys_of_checkpoints_are_found():
    assert not compat.load_checkpoint(TESTDATA / "mlp").has_tensor("hidden/bias")
    with pytest.raises(KeyError, match="not found in checkpoint"):
        compat.load_variable(TESTDATA / "mlp", "hidden/bias")
    with pytest.raises(ValueError, match="variables/variables"):
        compat.load_checkpoint(TESTDATA / "tf/saved_model")
    assert compat.list_variables(TESTDATA / "tf/saved_model/variables/variables")


def test_a_folder_means_its_checkpoint_beside_other_models(tmp_path):
    folder = shutil.copytree(TESTDATA / "mlp", tmp_path / "run")
    shutil.copy(TESTDATA / "tf/frozen.pb", folder)
    assert compat.list_variables(folder) == compat.list_variables(TESTDATA / "mlp")
