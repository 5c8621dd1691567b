import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollwise.errors import RollwiseError
from rollwise.export.device_file import device_bytes
from rollwise_fw.core.model_file import load
from tests.export.models import gauge_like, paper_like
from tools.fuzz_model import check, resealed, sound_files

SOUND = sound_files()[1]
BEFORE_TANH_TABLE = len(SOUND) - 774


@given(st.lists(st.integers(-32768, 32767), max_size=100), st.text(max_size=150))
def test_settings_and_card_come_back_as_they_were(numbers, card):
    data = device_bytes(
        gauge_like(np.random.default_rng(0), hidden=(2,)), "gauge", settings=numbers, card=card
    )
    model = load(data)
    assert (model.kind, model.recipe) == ("gauge", "default")
    assert (list(model.settings), model.card.decode(), model.crc32) == (numbers, card, zlib.crc32(data[:-4]))


def test_the_weights_stay_in_the_files_bytes():
    assert all(layer.weights.obj is SOUND for layer in load(SOUND).network.layers)


def test_every_flipped_bit_is_refused():
    number = int.from_bytes(SOUND)
    assert check(SOUND)
    assert not any(check((number ^ 1 << bit).to_bytes(len(SOUND))) for bit in range(8 * len(SOUND)))


def test_every_other_length_is_refused_even_with_a_right_checksum():
    others = [(SOUND * 2)[:size] for size in range(len(SOUND) + 50) if size != len(SOUND)]
    assert not any(check(data) or check(resealed(data)) for data in others)


def test_any_one_forged_byte_is_refused_or_runs_within_bounds():
    loaded = [
        check(resealed(SOUND[:offset] + bytes([value]) + SOUND[offset + 1 :]))
        for offset in range(BEFORE_TANH_TABLE + 4)
        for value in (0, 1, 2, 24, 127, 128, 255)
    ]
    assert 0 < sum(loaded) < len(loaded)


@settings(max_examples=300)
@given(st.integers(0, BEFORE_TANH_TABLE), st.integers(0, 8), st.binary(max_size=8))
def test_a_splice_is_refused_and_a_forged_one_stays_within_bounds(offset, cut, inserted):
    data = SOUND[:offset] + inserted + SOUND[offset + cut :]
    assert check(data) == (data == SOUND)
    check(resealed(data))


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "not a Rollwise device model"),
        (b'{"format": "rollwise-model", "version": 1}', "not a Rollwise device model"),
        (SOUND[:-10], "wrong length"),
        (SOUND[:-1] + bytes([SOUND[-1] ^ 1]), "checksum"),
        (resealed(SOUND[:4] + b"\x02" + SOUND[5:]), "format is unknown"),
    ],
    ids=range(5),
)
def test_a_refusal_gives_its_reason(data, reason):
    with pytest.raises(ValueError, match=reason):
        load(data)


def test_a_file_that_no_board_would_load_is_never_written():
    with pytest.raises(RollwiseError, match="more inputs than its recipe"):
        device_bytes(paper_like(np.random.default_rng(0)), "roller", "default", input_step=1 / 16384)
