import json

import pytest

from rollwise_fw import config


@pytest.mark.parametrize("chip", config.CHIPS)
def test_the_defaults_are_valid_and_can_be_written_out(chip):
    assert config.parse(None, chip) == config.parse(json.dumps(config.defaults(chip)), chip)


def test_a_file_from_notepad_changes_only_what_it_names():
    text = '\ufeff{\r\n"drum": {"axis": "X"},\r\n"cab": null,\r\n"leds": {"pin": 33}\r\n}'.encode()
    expected = config.defaults("esp32") | {"cab": None, "drum": {"cs": 32, "axis": "x"}}
    expected["leds"]["pin"] = 33
    assert config.parse(text, "esp32") == expected


@pytest.mark.parametrize(
    ("text", "chip", "cause"),
    [
        ("", "esp32", "not JSON"),
        (b"\xff\xfe{\0}\0", "esp32", "UTF-8"),
        ("[" * 4000, "esp32", "not JSON"),
        (" " * 5000, "esp32", "longer than"),
        ("[]", "esp32", "JSON object"),
        ("{}", "esp32c3", "esp32c3"),
        ('{"led": null}', "esp32", 'no section "led"'),
        ('{"drum": null}', "esp32", '"drum" must look like'),
        ('{"drum": {"pin": 4}}', "esp32", 'no setting "pin"'),
        ('{"drum": {"axis": 2}}', "esp32", "one of x, y, z"),
        ('{"drum": {"cs": true}}', "esp32", "whole number"),
        ('{"spi": {"hz": 40000000}}', "esp32", "to 24000000"),
        ('{"drum": {"cs": 6}}', "esp32", "serves the memory"),
        ('{"drum": {"cs": 35}}', "esp32", "input only"),
        ('{"drum": {"cs": 45}}', "esp32", "does not exist"),
        ('{"drum": {"cs": 19}}', "esp32s3", "serves the console"),
        ('{"drum": {"cs": 33}}', "esp32", "cab.cs and drum.cs are both pin 33"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(text, chip, cause):
    with pytest.raises(ValueError, match=cause):
        config.parse(text, chip)
