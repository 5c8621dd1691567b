import pytest

from rollwise.errors import RollwiseError
from rollwise.roller.passes import PassRow, read_passes

HEADER = "recording,lane,pass,compaction_percent\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "rec").mkdir()
    for name in ("a.csv", "b.wav"):
        (tmp_path / "rec" / name).touch()

    def read(text):
        (tmp_path / "passes.csv").write_text(text, encoding="utf-8")
        return read_passes(tmp_path / "passes.csv")

    return read


def test_a_table_from_a_windows_spreadsheet(read, tmp_path):
    passes = read(
        "Test strip\n\nRecording;Lane;Pass;Compaction (%)\n"
        ".\\REC\\A.csv;East;1,0;94,5 %\nrec/a.csv;east;1;94,7\nC:\\Jobs\\rec\\b.wav;EAST;2;95\n"
    )
    first, second = tmp_path / "rec" / "a.csv", tmp_path / "rec" / "b.wav"
    assert passes.rows == [PassRow(first, "East", 1), PassRow(first, "East", 1), PassRow(second, "East", 2)]
    assert passes.percents == [94.5, 94.7, 95]
    assert passes.table.row_numbers == [4, 5, 6]
    assert not passes.simulated


def test_cells_formatted_as_percent_are_stored_as_fractions(read):
    assert read(HEADER + "rec/a.csv,1,1,0.933\nrec/b.wav,1,2,0.95").percents == [93.3, 95]


def test_raw_readings_in_place_of_percent(read):
    passes = read("recording,lane,pass,reading,simulated\nrec/a.csv,1,1,2300,TRUE\n")
    assert passes.percents is None
    assert passes.table.numbers("reading").tolist() == [2300]
    assert passes.simulated


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "rec/c.csv,1,1,95", "row 2, column 'recording': the file rec/c.csv does not exist"),
        (HEADER + "rec/a.csv,1,1,NaN", "row 2, column 'compaction_percent': no value"),
        (HEADER + "rec/a.csv,1,1,95\nrec/a.csv,1,1,0.95", "0.95 is not between 50 and 120"),
        (HEADER + "rec/a.csv,,1,95", "row 2, column 'lane' has no value"),
        (HEADER + "rec/a.csv,1,1.5,95", "1.5 is not a count of passes"),
        (HEADER + "rec/a.csv,1,1,95\nrec/../rec/a.csv,1,2,96", "row 3: a.csv is lane 1, pass 2 here"),
        ("file,lane,pass\nrec/a.csv,1,1", "no column 'recording'"),
    ],
)
def test_a_refusal_names_its_cause(read, text, message):
    with pytest.raises(RollwiseError, match=message):
        read(text)
