import numpy as np
import onnx
import pytest
from onnx import external_data_helper, helper, numpy_helper

from auvdiag.errors import FileError
from auvdiag.models.model import BUILTIN, Model, load_model
from auvdiag.models.save import save_model


@pytest.mark.parametrize("as_constant", [False, True])
def test_weights_in_another_file_are_refused(tmp_path, monkeypatch, as_constant):
    monkeypatch.chdir(tmp_path)
    graph = onnx.load(BUILTIN / "haizhe.onnx")
    tensor = max(graph.graph.initializer, key=lambda each: np.prod(each.dims))
    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
    (tmp_path / "weights.bin").write_bytes(tensor.raw_data)
    external_data_helper.set_external_data(tensor, "weights.bin")
    tensor.ClearField("raw_data")
    if as_constant:
        graph.graph.node.insert(0, helper.make_node("Constant", [], [tensor.name], value=tensor))
        graph.graph.initializer.remove(tensor)
    with pytest.raises(FileError, match="its weights lie in another file"):
        Model(graph.SerializeToString())


def test_deeply_nested_metadata_is_refused():
    graph = onnx.load(BUILTIN / "haizhe.onnx")
    # Since Python 3.14, only the size of the stack limits the depth.
    helper.set_model_props(graph, {"auvdiag": '{"format": 1, "origin": ' + "[" * 5_000_000})
    with pytest.raises(FileError, match="bad metadata: it is nested too deeply"):
        Model(graph.SerializeToString())


def test_only_a_model_of_the_same_kind_is_replaced_unasked(tmp_path):
    out, navigation, vibration = tmp_path / "m.onnx", load_model("haizhe"), load_model("rotor")
    out.write_text("notes")
    with pytest.raises(FileError, match=r"not a model.*--force"):
        save_model(navigation, out)
    assert out.read_text() == "notes"
    save_model(navigation, out, force=True)
    save_model(load_model("sim-nav"), out)
    with pytest.raises(FileError, match="it is a navigation classifier"):
        save_model(vibration, out)
    assert out.read_bytes() == load_model("sim-nav").graph
