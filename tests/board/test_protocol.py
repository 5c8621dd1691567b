"""Frames and commands, against a plain encoder written from docs/protocol.md."""

import json
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollwise.device.decode import Decoder
from rollwise.device.messages import Echo
from rollwise_fw.core import protocol

payloads = st.binary(max_size=600) | st.integers(230, 520).map(lambda size: b"\xff" * size)


def reference_frame(kind, payload, sequence=0, time_ms=0):
    body = struct.pack("<BHI", kind, sequence, time_ms) + payload
    stuffed = b""
    for run in (body + struct.pack("<I", zlib.crc32(body))).split(b"\0"):
        while len(run) >= 254:
            stuffed, run = stuffed + b"\xff" + run[:254], run[254:]
        stuffed += bytes([len(run) + 1]) + run
    return b"\0" + stuffed + b"\0"


def echo(payload, sequence=0, time_ms=0):
    return reference_frame(protocol.ECHO, payload, sequence, time_ms)


def greeting(version=protocol.VERSION):
    said = dict.fromkeys(("firmware", "runtime", "self_test_passed", "model_crc32", "problem"))
    return reference_frame(protocol.GREETING, json.dumps(said | {"protocol": version}).encode() + b"\n")


@given(st.lists(payloads, max_size=8), st.integers(0, 2**30 - 1))
def test_the_firmware_encodes_as_the_reference_does_all_round_its_ring(sent, time_ms):
    queue, frame = protocol.FrameQueue(1024), protocol.Frame(600)
    for sequence, payload in enumerate(sent):
        frame.begin(protocol.ECHO)
        frame.add_bytes(payload, 0, len(payload))
        queue.put(frame, time_ms)
        assert (2 * queue.ring)[queue.start :][: queue.size] == echo(payload, sequence, time_ms)
        assert queue.size <= frame.wire_bytes()
        queue.advance(queue.size)


@given(st.lists(st.tuples(st.binary(max_size=40), payloads), max_size=6), st.integers(1, 300))
def test_every_good_frame_is_decoded_whatever_lies_between_and_however_it_is_cut(parts, size):
    stream = b"".join(junk + echo(payload, number) for number, (junk, payload) in enumerate(parts))
    decoder = Decoder()
    heard = [one for at in range(0, len(stream), size) for one in decoder.feed(stream[at : at + size])]
    assert heard == [Echo(payload) for _, payload in parts]
    assert decoder.counters.lost_frames == 0


def test_no_flipped_bit_lost_byte_or_cut_is_accepted_and_the_next_frame_is():
    frame = echo(bytes(range(40)) + bytes(3))
    inside = range(1, len(frame) - 1)
    damaged = [
        frame[:at] + bytes([frame[at] ^ 1 << bit]) + frame[at + 1 :] for at in inside for bit in range(8)
    ]
    damaged += [frame[:at] + frame[at + 1 :] for at in inside] + [frame[:at] for at in inside]
    for one in damaged:
        assert Decoder().feed(one + echo(b"next", 1)) == [Echo(b"next")]


@given(st.integers(0, 9), st.binary(max_size=130))
def test_an_intact_frame_of_any_content_does_not_stop_the_decoder(kind, payload):
    decoder = Decoder()
    assert decoder.feed(reference_frame(kind, payload) + echo(b"next", 1))[-1] == Echo(b"next")
    assert decoder.counters.frames == 2


def test_endless_text_is_not_kept():
    decoder = Decoder()
    for _ in range(100):
        decoder.feed(b"x" * 10_000)
    assert decoder.counters.skipped_bytes >= 1_000_000 - protocol.MAX_FRAME_BYTES - 1
    assert decoder.feed(echo(b"next")) == [Echo(b"next")]


def test_boot_text_half_a_frame_and_restarted_numbers():
    decoder = Decoder()
    before = echo(b"half")[6:] + echo(b"a", 65535, 9000) + echo(b"b", 0, 9100) + echo(b"c", 3, 9200)
    after = echo(b"cut", 4, 9300)[:9] + b"rst:0x1 (POWERON_RESET)\r\n" + greeting() + echo(b"d", 1, 20)
    heard = decoder.feed(before + after)
    assert [one.payload for one in heard if isinstance(one, Echo)] == [b"a", b"b", b"c", b"d"]
    counters = decoder.counters
    assert (counters.frames, counters.lost_frames, counters.damaged_frames, counters.restarts) == (5, 2, 1, 1)


def test_of_another_protocol_only_the_greeting_is_read():
    decoder = Decoder()
    assert [one.protocol for one in decoder.feed(greeting(2) + echo(b"new", 1))] == [2]
    assert decoder.counters.unreadable_frames == 1


def obeyed(data):
    reader = protocol.CommandReader()
    return [(kind, reader.body[1 : 1 + reader.size]) for byte in data if (kind := reader.feed(byte))]


@given(st.integers(1, 15), st.binary(max_size=protocol.MAX_COMMAND_BYTES), st.binary(max_size=20))
def test_commands_arrive_after_any_noise_and_hold_no_control_character(kind, payload, noise):
    command = protocol.command(kind, payload)
    assert min(command) > 127
    assert obeyed(noise + command)[-1] == (kind, payload)


def test_damaged_and_overlong_commands_are_ignored():
    command = protocol.command(protocol.RAW_ON)
    for at in range(len(command)):
        for bit in range(8):
            assert obeyed(command[:at] + bytes([command[at] ^ 1 << bit]) + command[at + 1 :]) == []
    assert obeyed(protocol.command(protocol.REPEAT, bytes(protocol.MAX_COMMAND_BYTES + 1))) == []


@given(st.lists(st.integers(0, 5000), max_size=10))
def test_acknowledgements_add_up_to_what_was_read(sizes):
    decoder, said = Decoder(), b""
    for size in sizes:
        decoder.feed(bytes(size))
        said += decoder.acknowledgement()
    assert all(byte > 127 for byte in said)
    assert 0 <= sum(sizes) - sum(map(protocol.acknowledged_bytes, said)) < protocol.ACKNOWLEDGED_UNIT_BYTES


@pytest.mark.parametrize(("data", "check"), [(b"123456789", 0xF4), (bytes.fromhex("B407B5D23A"), 0x30)])
def test_crc8_gives_the_published_checks(data, check):
    assert protocol.crc8(data, len(data)) == check
