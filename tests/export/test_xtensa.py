import pytest

from rollwise_fw.core.model_file import load
from tests.export.models import MODELS, example, firmware_scores
from tools.xtensa.calls import record
from tools.xtensa.mpy import compiled_kernels
from tools.xtensa.runner import replay


@pytest.fixture(scope="module")
def kernels(qemu_xtensa):
    return {name: kernel for name, kernel in compiled_kernels().items() if ".network." in name}


@pytest.mark.parametrize("name", MODELS)
def test_xtensa_code_leaves_the_same_bytes_in_every_layer(name, kernels):
    _, _, data, counts = example(name)
    with record(kernels) as calls:
        firmware_scores(load(data).network, counts[15:])
    assert calls
    replay(calls, kernels)
