import datetime
import tracemalloc

import nptdms
import numpy as np
import openpyxl
import pytest
import scipy.io
import scipy.signal
import soundfile

from rollwise.errors import RollwiseError
from rollwise.roller.recordings import RecordingOptions, open_recording, write_recording
from rollwise_fw.core.measurement import CLIPPED, GAP, NO_CAB

G = 9.80665


def seconds(rate_hz=2000, length_s=2):
    return np.arange(round(rate_hz * length_s)) / rate_hz


def drum(time_s):
    return 1 + 4 * np.sin(2 * np.pi * 48.7 * time_s) + 0.4 * np.sin(2 * np.pi * 97.4 * time_s + 1)


def cab(time_s):
    return 0.3 * np.cos(2 * np.pi * 48.7 * time_s)


def table(header, *columns, separator=",", form="%.6f"):
    cells = [[cell if isinstance(cell, str) else form % cell for cell in column] for column in columns]
    return header + "\n" + "".join(separator.join(row) + "\n" for row in zip(*cells, strict=True))


def load(path, **options):
    drum_g, cab_g, flags = zip(*open_recording(path, RecordingOptions(**options)).blocks(), strict=True)
    return np.concatenate(drum_g), None if cab_g[0] is None else np.concatenate(cab_g), np.concatenate(flags)


def assert_true_signal(loaded, length_s=2, atol=0.002):
    """The ends are left out, where the filter has only one side to work with."""
    time_s = seconds(2000, length_s)
    assert len(loaded[0]) == len(time_s)
    np.testing.assert_allclose(loaded[0][100:-100], drum(time_s)[100:-100], atol=atol)
    np.testing.assert_allclose(loaded[1][100:-100], cab(time_s)[100:-100], atol=atol)
    assert not loaded[2].any()


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "pass.csv").write_bytes(text.encode())
        return tmp_path / "pass.csv"

    return save


T = seconds()
PLAIN = "time_s,drum_g,cab_g"
CLEAN = table(PLAIN, T, drum(T), cab(T))
STAMPS = [datetime.datetime(2026, 6, 1, 23, 59, 59) + datetime.timedelta(seconds=time_s) for time_s in T]
FORMS = {
    "clean": CLEAN,
    "semicolons": "\ufeff" + CLEAN.upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "spaces": "# " + CLEAN.replace(",", " "),
    "quoted decimal commas": table(PLAIN, T, drum(T), cab(T), separator=";", form='"%.6f"')
    .replace(".", ",")
    .replace(";", ","),
    "settings above": "Time,12:30:01\nDrum,front\nRate,2000\n\n"
    + table("t,ch1 (g),ch2 (g)", T, drum(T), cab(T)),
    "LabVIEW": "Time,10:11:12.5\nSamples,4000,4000\nX_Dimension,Time,Time\nDelta_X,0.0005,0.0005\n"
    + table("***End_of_Header***\nX_Value,Drum,Cab,Comment", T, drum(T), cab(T)),
    "Campbell": table("TOA5,CR6,1234\nTIMESTAMP,Drum,Cab\nTS,g,g\n,Smp,Smp", T, drum(T), cab(T)),
    "blank rows": CLEAN.replace("\n1.0", "\n,,\n\n1.0"),
    "units row": table("Time\tCab\tDrum\nms\tm/s²\tm/s^2", T * 1000, cab(T) * G, drum(T) * G, separator="\t"),
    "index column": table(",time_s,drum_g,cab_g,note", T * 2000, T, drum(T), cab(T), ["ok"] * len(T)),
    "since 1970": table("timestamp,drum_g,cab_g", (T + 1.8e9) * 1000, drum(T), cab(T)),
    "over midnight": table(
        "Date time,drum_g,cab_g", [stamp.isoformat() for stamp in STAMPS], drum(T), cab(T)
    ),
    "no header": CLEAN.split("\n", 1)[1],
    "cut last line": CLEAN + "2.000000,-",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_samples(save, form):
    assert_true_signal(load(save(FORMS[form])), atol=1e-6)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Pass 1"], PLAIN.split(","), *np.transpose([T, drum(T), cab(T)]).tolist()):
        book.active.append(row)
    book.save(tmp_path / "pass.xlsx")
    assert_true_signal(load(tmp_path / "pass.xlsx"), atol=1e-9)


@pytest.mark.parametrize("rate_hz", [1000, 2000, 2048, 44100])
def test_a_wav_at_any_rate(tmp_path, rate_hz):
    time_s = seconds(rate_hz, 8)
    alias = np.sin(2 * np.pi * 1900 * time_s) * (rate_hz > 4000)  # would fold on to 100 Hz
    soundfile.write(tmp_path / "a.wav", np.transpose([drum(time_s) + alias, cab(time_s)]), rate_hz, "FLOAT")
    assert_true_signal(load(tmp_path / "a.wav"), 8)
    assert not open_recording(tmp_path / "a.wav").unit_known
    assert open_recording(tmp_path / "a.wav", RecordingOptions(unit="g")).unit_known
    assert_true_signal(load(tmp_path / "a.wav", drum="1", cab="2", unit="g"), 8)


def test_an_unknown_unit_is_scaled_by_a_power_of_two(tmp_path, save):
    soundfile.write(tmp_path / "a.wav", np.transpose([drum(T), cab(T)]) / 32, 2000, "PCM_16")
    assert_true_signal(load(tmp_path / "a.wav"))
    assert not open_recording(tmp_path / "a.wav", RecordingOptions(unit="g")).unit_known
    assert_true_signal(load(save(table("drum,cab", drum(T) * 2048, cab(T) * 2048)), rate_hz=2000))


def test_mat_and_tdms(tmp_path):
    time_s = seconds(5120)
    scipy.io.savemat(
        tmp_path / "a.mat", {"run": {"Fs": 5120, "cab": cab(time_s) * G, "drum": drum(time_s) * G}}
    )
    assert_true_signal(load(tmp_path / "a.mat", unit="m/s2"))
    scipy.io.savemat(tmp_path / "b.mat", {"data": np.transpose([time_s, drum(time_s), cab(time_s)])})
    assert_true_signal(load(tmp_path / "b.mat"))
    about = {"wf_increment": 1 / 5120, "unit_string": "m/s^2"}
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment(
            [
                nptdms.ChannelObject("run", f"ai{n}", part(time_s) * G, about)
                for n, part in enumerate((drum, cab))
            ]
        )
    assert_true_signal(load(tmp_path / "a.tdms"))


def test_real_logger_files(reference_data):
    folder = reference_data / "daq"
    wav = load(folder / "cwru_105.wav", unit="g")[0]
    mat = load(folder / "cwru_105.mat", unit="g", drum="X105_DE_time", rate_hz=12000)[0]
    np.testing.assert_allclose(wav, mat, atol=1e-6)
    with pytest.raises(RollwiseError, match="--rate"):
        load(folder / "cwru_105.mat", drum="1")
    with pytest.raises(RollwiseError, match=r"--drum.*MIH.*MIA.*MIV"):
        load(folder / "cooling_tower_pump.tdms")
    raw = nptdms.TdmsFile.read(folder / "cooling_tower_pump.tdms")["Waveform"]["MIV"][:]
    ours = load(folder / "cooling_tower_pump.tdms", drum="miv")[0]
    below_800_hz = [
        abs(np.fft.rfft(x * scipy.signal.get_window("hann", len(x))))[5:1600] / len(x) for x in (ours, raw)
    ]
    np.testing.assert_allclose(*below_800_hz, atol=1e-5)


def written_times(kind, time_s, rate_hz):
    jitter_s = np.random.default_rng(0).uniform(-0.4, 0.4, len(time_s)) / rate_hz
    return time_s + jitter_s if kind == "jitter" else time_s.round(kind)


@pytest.mark.parametrize("kind", [3, 4, 6, "jitter"])
@pytest.mark.parametrize("rate_hz", [2000, 2560, 5120])
def test_rough_times_are_no_gaps_and_dropped_samples_are(save, rate_hz, kind):
    time_s = seconds(rate_hz, 6)
    columns = np.array([written_times(kind, time_s, rate_hz), drum(time_s), cab(time_s)])
    assert_true_signal(load(save(table(PLAIN, *columns))), 6)

    dropped = [rate_hz, *range(4 * rate_hz, 5 * rate_hz)]
    drum_g, _, flags = load(save(table(PLAIN, *np.delete(columns, dropped, axis=1))))
    gap = (flags & GAP) > 0
    assert gap[1950:2050].any() and gap[8000:10000].all()
    assert gap.sum() < 2050
    np.testing.assert_allclose(drum_g[10100:11900], drum(seconds(2000, 6))[10100:11900], atol=0.01)


def test_frequent_drops_do_not_bend_the_rate(save):
    kept = np.arange(len(T)) % 7 != 5
    drum_g, _, flags = load(save(table(PLAIN, T[kept], drum(T[kept]), cab(T[kept]))))
    np.testing.assert_array_equal(flags == GAP, ~kept)
    np.testing.assert_allclose(drum_g[kept], drum(T[kept]), atol=1e-6)


@pytest.mark.parametrize("rate_hz", [2000, 12000])
def test_clipping_is_flagged_where_it_is(tmp_path, rate_hz):
    time_s = seconds(rate_hz, 4)
    drum_g = np.where(time_s < 1, drum(time_s).clip(max=4.2), drum(time_s))
    cab_g = np.where(time_s >= 3, cab(time_s).clip(min=-0.25), cab(time_s))
    drum_g[round(2.25 * rate_hz)] = -32766 / 2048
    write_recording(tmp_path / "a.csv", drum_g, cab_g, rate_hz=rate_hz)
    half_seconds = load(tmp_path / "a.csv")[2].reshape(8, 1000)[:, 10:-10]
    assert np.bitwise_or.reduce(half_seconds, axis=1).tolist() == [
        CLIPPED,
        CLIPPED,
        0,
        0,
        CLIPPED,
        0,
        NO_CAB,
        NO_CAB,
    ]


@pytest.mark.parametrize("form", ["%.1f", "%.2f", "%.4f", "%.17g"])
@pytest.mark.parametrize("amplitude_g", [0, 0.3, 4, 20])
def test_clean_tones_are_not_clipped(save, form, amplitude_g):
    tone = 1 + amplitude_g * np.sin(2 * np.pi * 50 * T)
    assert (load(save(table("drum_g", tone, form=form)), rate_hz=2000)[2] == NO_CAB).all()


@pytest.mark.parametrize("length", [2000, 140_000])
def test_writing_loses_no_count(tmp_path, length):
    counts = np.random.default_rng(0).integers(-32000, 32000, (2, length))
    counts[0, :3] = 0, -1, 2048
    flags = np.zeros(length, np.uint8)
    flags[500:503], flags[-400:-300] = GAP, NO_CAB
    write_recording(tmp_path / "a.csv", *counts / 2048, flags=flags)
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines[:4] == [
        PLAIN,
        *(f"{n / 2000:.4f},{counts[0, n] / 2048:.4f},{counts[1, n] / 2048:.4f}" for n in range(3)),
    ]
    *signals, read_flags = load(tmp_path / "a.csv")
    np.testing.assert_array_equal(read_flags, flags)
    np.testing.assert_array_equal(np.rint(np.multiply(signals, 2048))[:, flags == 0], counts[:, flags == 0])


@pytest.mark.parametrize("cell", ["NaN", "inf", "1.2.3", "1,2"])
def test_a_fault_deep_in_a_large_file_names_its_row(tmp_path, cell):
    time_s = seconds(2000, 60)
    write_recording(tmp_path / "a.csv", drum(time_s), cab(time_s))
    lines = (tmp_path / "a.csv").read_text().splitlines()
    lines[-1] = f"59.9995,1,{cell}"
    (tmp_path / "a.csv").write_text("\n".join(lines))
    with pytest.raises(RollwiseError, match="row 120001"):
        load(tmp_path / "a.csv")


def with_row_1002(text):
    lines = CLEAN.splitlines()
    return "\n".join([*lines[:1001], text, *lines[1002:]])


REFUSALS = [
    (with_row_1002("0.5,nan,0"), {}, "row 1002, column 'drum_g': a blank or NaN"),
    (with_row_1002("0.5,,0"), {}, "row 1002, column 'drum_g': a blank or NaN"),
    (with_row_1002("0.5,1,NaN"), {}, "row 1002, column 'cab_g': a blank or NaN"),
    (with_row_1002("0.5,over,0"), {}, "row 1002, column 'drum_g': 'over' is not a number"),
    (with_row_1002("0.2,1,0"), {}, "row 1002: the time goes backwards"),
    (CLEAN + "9999,1,0\n", {}, "row 4002: the time jumps"),
    (table(PLAIN, T[:999], T[:999], T[:999]), {}, "too short: it lasts 0.4995 s"),
    (table("time_s,drum_g", np.r_[T[:2000], 1 + T[:2000] * 0.8], drum(T)), {}, "the sample rate changes"),
    (table("drum_g", [*drum(T), '""', 1]), {"rate_hz": 2000}, "row 4002, column 'drum_g': a blank or NaN"),
    (PLAIN, {}, "holds no samples"),
    (table("time_s,speed", T, T), {}, "no column drum_g.*'speed'"),
    (table("time_s,cab_g", T, T), {}, "no column drum_g"),
    (table("time_s,x_g,z_g", T, T, T), {}, "--drum"),
    (table("time_s,ch1,ch2,ch3", T, T, T, T), {}, "--drum"),
    (table("time_s,vibration (mm/s)", T, T), {}, "not an acceleration"),
    (CLEAN, {"drum": "front"}, "no channel 'front'"),
    (CLEAN, {"cab": "drum_g"}, "both drum and cab"),
    (CLEAN, {"unit": "m/s2"}, "is in g, but --unit says m/s2"),
    (table("drum_g", drum(T)), {}, "--rate"),
    (table("time_s,drum_g", T, drum(T)), {"rate_hz": 1000}, "2000 samples a second, but --rate"),
    (table("drum_g", drum(T)), {"rate_hz": 5e6}, "outside the limits"),
    (table("time,drum_g", T * 1000, drum(T)), {}, "name it time_ms"),
    (table("time_s,drum_g", T * 20, drum(T)), {}, "a rate of 100 Hz"),
]


@pytest.mark.parametrize(("text", "options", "message"), REFUSALS, ids=[case[2] for case in REFUSALS])
def test_a_refusal_names_its_cause(save, text, options, message):
    with pytest.raises(RollwiseError, match=f"pass.csv.*{message}"):
        load(save(text), **options)


@pytest.mark.parametrize("suffix", ["wav", "mat", "tdms", "xlsx", "csv"])
def test_a_missing_or_damaged_file(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    with pytest.raises(RollwiseError, match="does not exist"):
        open_recording(path)
    path.write_bytes(np.random.default_rng(0).bytes(5000))
    with pytest.raises(RollwiseError, match=path.name):
        open_recording(path)


@pytest.mark.parametrize("suffix", ["wav", "csv"])
def test_memory_does_not_grow_with_the_recording(tmp_path, suffix):
    def peak_bytes(length_s):
        path, signal = tmp_path / f"a.{suffix}", drum(seconds(4000, length_s))
        soundfile.write(path, signal, 4000, "FLOAT") if suffix == "wav" else write_recording(
            path, signal, rate_hz=4000
        )
        recording = open_recording(path)
        tracemalloc.start()
        count = sum(len(block.flags) for block in recording.blocks())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert count == 2000 * length_s
        return peak

    assert peak_bytes(400) < 1.3 * peak_bytes(100)
