import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollwise import units
from rollwise.errors import RollwiseError
from rollwise.tables import csv_text, read_table

CLEAN = "lot,reading,core\nA,2301.5,2290\nB,2288.25,\nB,2310,2305.5\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(content, wanted=(), name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, wanted)

    return read


def assert_clean(table):
    assert table.labels("lot") == ["A", "B", "B"]
    np.testing.assert_array_equal(table.numbers("reading"), [2301.5, 2288.25, 2310])
    np.testing.assert_array_equal(table.numbers("core"), [2290, np.nan, 2305.5])


FORMS = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "letter case": " LOT , Reading (kg/m³),CORE\n" + BODY.replace("B,2310", "b,2310"),
    "title": 'Route 9, 6" lift\nOperator,Max\n\n' + CLEAN,
    "units row": f"{HEADER}\n,kg/m3,[kg/m3]\n{BODY}",
    "group row": "Site,Density,Density\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,\n\n"),
    "NA": CLEAN.replace(",\n", ",N/A\n"),
    "short row": CLEAN.replace(",\n", "\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "summary": CLEAN + "Min,2288.25,2290\nAverage,2299.9,2297.75\n",
    "subtotal": CLEAN.replace("B,2288", "Mean,2301.5,\nB,2288"),
    "lot average": CLEAN.replace("B,2288", "Lot A average,2301.5,2290\nB,2288")
    + "Avg of lot B,2299,2305.5\n",
    "extremes": CLEAN + "Max,2310,2305.5\nMin,2288.25,2290\n",
    "two files joined": CLEAN.replace("B,2310", HEADER + "\nB,2310"),
    "comment": CLEAN.replace("B,2310", "# after lunch, gauge B\nB,2310"),
    "thousands commas": 'lot,reading,core\nA,"2,301.5","2,290"\nB,"2,288.25",\nB,"2,310","2,305.5"\n',
    "thousands spaces": SEMICOLONS.replace(";2", ";2\u00a0"),
    "quoted decimal commas": 'lot,reading,core\nA,"2301,5",2290\nB,"2288,25",\nB,2310,"2305,5"\n',
}


@pytest.mark.parametrize("wanted", [(), ("reading", "core")])
@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_values(read, form, wanted):
    assert_clean(read(FORMS[form], wanted))


def test_the_table_is_found_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Cores")
    for row in (
        ["Route 9"],
        [],
        ["Lot", "Reading", "Core"],
        ["A", 2301.5, 2290],
        ["B", "2288,25", "NA"],
        [None, 2310, 2305.5],
    ):
        sheet.append([None, *row])
    sheet.merge_cells("B5:B6")
    book.save(tmp_path / "cores.xlsx")
    table = read_table(tmp_path / "cores.xlsx")
    assert_clean(table)
    assert (table.columns, table.row_numbers) == (["Lot", "Reading", "Core"], [4, 5, 6])

    book.copy_worksheet(sheet).title = "Tuesday"
    book.save(tmp_path / "cores.xlsx")
    with pytest.raises(RollwiseError, match="Cores, Tuesday"):
        read_table(tmp_path / "cores.xlsx")


def test_an_old_workbook_equals_its_csv(reference_data):
    workbook = read_table(reference_data / "concrete" / "Concrete_Data.xls")
    plain = np.loadtxt(reference_data / "concrete" / "concrete.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(
        np.transpose([workbook.numbers(name) for name in workbook.columns]), plain, atol=0.06
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("lot;core\n1;2,345\n", 2.345),
        ('core,moisture\n"2,345",4.5\n', 2345),
        ("core\n2,345\n", 2.345),
        ("core\n95.5%\n", 95.5),
    ],
)
def test_the_rest_of_the_table_settles_a_number(read, content, expected):
    assert read(content).numbers("core").tolist() == [expected]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of data"),
        ("1,2\n3,4\n", "no header"),
        ("lot,reading\nA,1\n", "no column 'core'. Its columns are: lot, reading"),
        ("Title\n\nlot,core\nA,1\n\nB,about 2\n", "row 6, column 'core': 'about 2' is not a number"),
        ("lot,core\nA,inf\n", "'inf' is not a number"),
        ("lot\tcore\nA\t2,345\n", "could be 2345 or a decimal"),
        ("core;moisture\n2.345;4,5\n", "could be 2345 or a decimal"),
        ("lot,core\nA,143,5\n", "row 2: 3 cells under a header of 2"),
        ("core,core\n1,2\n", r"could be 'core \[1\]' or 'core \[2\]'"),
        ('core,note\n1,"6 in\n2,thin\n3,"\n', "row 2: a quote is opened and not closed"),
        ("core,°C\n1,2\n".encode("cp1252"), "UTF-8"),
        (b"PK\x03\x04 cut short", "cannot be read as a workbook"),
        pytest.param("core\n" + "1\n" * 1_100_000, "limit of 1,000,000 rows", id="long"),
        pytest.param("core" + ",x" * 2000, "over 1,000 columns", id="wide"),
    ],
)
def test_a_refusal_names_its_cause(read, content, message):
    with pytest.raises(RollwiseError, match=f"table.csv.*{message}"):
        read(content).numbers("core")


def test_rows_that_only_look_like_remarks_are_kept(read):
    assert read("who,core,a,b\n#1,143,,\nMax,144,1,2\n").text("who") == ["#1", "Max"]


@pytest.mark.parametrize(
    ("rows", "skipped"),
    [
        ("A,1,143 A,2,146 A,Average,144.5 B,1,141", [4]),
        ("A,Single,143 A,Single,146 A,Average,142.0", []),
        ("A,1,143 #_broken,2,131 A,3,142 #N/A,4,141 Spec,,140", [3, 6]),
        ("#1,1,143 2,2,146 3,3,140", []),
        ("1,1,143 2,2,146 Average,1.5,144.5 3,3,140 Mean_value,3,140 4,4,141", [4, 6]),
        ("#1,1,143 ,2,146 ,3,140", []),
        ("Shoulder,1,143 Shoulder,2,146 Median,1.5,144.5", []),
        ("Total_Paving,1,143 Acme,2,146 Acme,3,141", []),
        ("Lot_1_average,4,143 Lot_2_average,4,146", []),
    ],
)
def test_a_summary_is_told_from_data_and_named(read, rows, skipped):
    table = read("lot,spot,core\n" + rows.replace(" ", "\n").replace("_", " "))
    assert table.skipped_rows == skipped
    assert len(table) + len(skipped) == len(rows.split())
    assert all(str(number) in table.notes[0] for number in skipped)


def test_each_bad_cell_has_its_reason(read):
    values, reasons = read("lot,core\n1,143\n2,NA\n3,broke\n").numbers_or_reasons("core")
    np.testing.assert_array_equal(values, [143, np.nan, np.nan])
    assert reasons == [None, "no value", "'broke' is not a number"]


def test_a_copy_has_decimal_points(read):
    assert read("core;note\n2,345;thin, wet\n").plain_rows() == [["2.345", "thin, wet"]]


def test_pqi_380_is_read_by_position(read):
    header = ["Sted"] * 14 + ["Tetthet"] + ["Sted"] * 6
    row = [
        'E6 "nord',
        *[""] * 6,
        "2510",
        "12",
        *[""] * 5,
        "2391,5",
        "95,3",
        "84,0",
        "59 5.71554 N 11 16.02479 E",
    ]
    table = read(f"1.0.1157;PQI38001\r\n{';'.join(header)}\r\n{';'.join(row)};;;4,7\r\n", name="day.pqidat")
    names = ("maximum_density", "offset", "density", "tetthet", "compaction_percent", "temperature", "voids")
    assert [table.numbers(name)[0] for name in names] == [2510, 12, 2391.5, 2391.5, 95.3, 84, 4.7]
    assert (table.text("project"), table.row_numbers) == (['E6 "nord'], [3])


def test_pqi_301_columns_state_their_units(read):
    table = read(
        '"Log#","Date","Time","Pos1","Pos2","Type","Mode","Temp(F)","H2O","Density(Lb/CuFt)","Compaction(%)","RawMv"\r\n'
        '1,"06/01/05","09:12",0,0,"Top","Single",181.2,4.1,143.6,93.1,2011\r\n'
    )
    assert [table.numbers(name)[0] for name in ("density", "temp", "h2o", "compaction_percent")] == [
        143.6,
        181.2,
        4.1,
        93.1,
    ]
    assert units.density_unit_in(table.require("density")) == "pcf"
    assert units.temperature_unit_in(table.require("temp")) == "F"


def test_written_text_stays_text():
    text = csv_text(["=a", "b", "c"], [["=1+1", "-3.5", np.nan], ["@x", "-2+3", 'say "a,b"']])
    assert list(csv.reader(io.StringIO(text))) == [
        ["'=a", "b", "c"],
        ["'=1+1", "-3.5", ""],
        ["'@x", "'-2+3", 'say "a,b"'],
    ]


@given(st.text('ab1.,;\t"\n\r #-%(\0', max_size=40))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        table = read_table(path)
    except RollwiseError as error:
        assert "any.csv" in str(error)
    else:
        assert all(len(table.numbers_or_reasons(name)[0]) == len(table) for name in table.columns)


def test_units_convert_by_their_definitions():
    assert units.KG_M3_PER_UNIT[units.density_unit("lb/ft³")] == pytest.approx(16.0185, abs=1e-4)
    assert units.KG_M3_PER_UNIT[units.density_unit("g/cc")] == 1000
    assert units.convert_temperature(np.array([-40, 212]), "°F", "c") == pytest.approx([-40, 100])
    assert units.convert_temperature(100.0, "C", "F") == pytest.approx(212)
    assert [units.density_unit_in(name) for name in ("core_kg_m3", "Core [g/cm³]", "core")] == [
        "kg/m3",
        "g/cm3",
        None,
    ]
    with pytest.raises(RollwiseError, match="kg/m3 or g/cm3 or pcf"):
        units.density_unit("psi")
