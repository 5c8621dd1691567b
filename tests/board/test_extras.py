"""Position and temperature."""

import numpy as np
import pytest

from rollwise.device.messages import Sentence, Temperature
from rollwise_fw.drivers.gnss import Gnss
from tests.board import rig
from tests.board.rig import Host, counting, light_board


def forwarded(lines, per_fix, **options):
    def fix(time_s):
        return lines[round(time_s * 5) * per_fix :][:per_fix]

    host = Host(light_board(counting(len(lines) / per_fix / 5 + 1), nmea=fix, **options)).listen()
    assert host.status.drum.lost_samples == 0
    return [sentence.text for sentence in host.all(Sentence)]


@pytest.mark.parametrize("name", ["nmea-rtk.log", "trimble-r1.txt", "walkingRTK.txt"])
def test_real_receivers_sentences_arrive_untouched(reference_data, name):
    lines = (reference_data / "nmea" / name).read_text("latin-1").splitlines()[:600]
    wanted = [line for line in lines if line.startswith("$") and line[3:7] in ("GGA,", "RMC,")]
    assert len(wanted) > 20
    assert forwarded(lines, 12) == wanted


def test_binary_cut_and_overlong_lines_do_not_hide_the_next_sentence():
    good = rig.fix(0)[0]
    lines = ["\xb5b\x01\x07\0" + good, good[:30] + good, "$GPGGA," + "9" * 400, "$", "", "GGA,GGA,GGA,", good]
    assert forwarded(lines, 1, config=b"{}") == [good] * 3


def test_a_flood_of_sentences_costs_no_sample_and_no_window():
    host = Host(light_board(counting(5), nmea=lambda time_s: rig.fix(time_s)[:1], nmea_hz=200)).listen()
    assert (len(host.cells), host.status.drum.lost_samples) == (19, 0)


def test_each_window_has_a_temperature():
    readings = Host(light_board(counting(3), temperature=lambda t: 150 - 10 * t)).listen().all(Temperature)
    times_s = np.array([one.time_s for one in readings])
    assert times_s == pytest.approx(np.arange(0.5, 3.1, 0.25), abs=0.1)
    assert [one.surface_c for one in readings] == pytest.approx(150 - 10 * times_s, abs=0.03)


@pytest.mark.parametrize("fault", ["flipped_bits", "powered", "error flag"])
def test_a_bad_reading_is_counted_and_not_sent_and_the_thermometer_comes_back(fault):
    board = light_board(
        counting(9), temperature=lambda t: None if fault == "error flag" and t < 2 else 120.01
    )
    if fault != "error flag":
        sound = getattr(board.thermometer, fault)
        setattr(board.thermometer, fault, not sound)
        board.at(2, lambda: setattr(board.thermometer, fault, sound))
    host = Host(board).listen()
    assert {one.surface_c for one in host.all(Temperature)} == {120.01}
    assert host.all(Temperature)[0].time_s > 2
    assert host.status.thermometer_faults > 0
    assert host.status.drum.lost_samples == 0


def test_a_receiver_that_never_pauses_does_not_hold_the_loop():
    class Trickle:
        reads = 0

        def any(self):
            return 1

        def readinto(self, buffer):
            self.reads += 1
            assert self.reads < 10
            return 1

    assert Gnss(Trickle()).next_sentence() == -1
