import pytest

from ralph_hooks.core import numbers


@pytest.mark.parametrize(
    ("output", "value"),
    [
        ("45\n", 45),
        ("Found 45 errors.\n\n", 45),
        ("step 3\nloss=-0.25", -0.25),
        ("delta \N{MINUS SIGN}3", -3),
        ("+7", 7),
        ("lr 1.5e-3", 0.0015),
        ("2E+3", 2000),
        ("1,234,567.5 rows", 1234567.5),
        ("TOTAL   120   16   87%", 87),
        ("Coverage.....87%", 87),
        ("score .5", 0.5),
        ("12ms", 12),
        ("lines 10-20", 20),
        ("31 at p95 in v1.2 of sha256", 31),
        ("val_loss:0.5", 0.5),
        ('{"runs": 3, "mean": 0.25}', 0.25),
        ("\x1b[32m12\x1b[0m\x1b[?25h", 12),
        ("10%\r55%\r", 55),
        ("耗时12毫秒", 12),
        ("3 infos in inf.py", 3),
    ],
)
def test_the_last_number_is_read(output, value):
    assert numbers.read(output).value == value


@pytest.mark.parametrize(
    "ending", ["0,52", "0,523", "12,34", "1.2.3", "0m1.234s", "12:30:01", "0x1F", "NaN", "-inf", "1e999"]
)
def test_what_could_be_misread_is_refused_and_not_passed_over(ending):
    with pytest.raises(numbers.NoNumber, match="not a plain number"):
        numbers.read(f"epoch 3: {ending}")


@pytest.mark.parametrize("output", ["", "All checks passed!", "123456\n" + "x" * 5997])
def test_no_number(output):
    with pytest.raises(numbers.NoNumber, match="printed no number"):
        numbers.read(output)


def test_the_line_comes_with_it():
    assert numbers.read("a 1\n  Found 2 errors\nbye").line == "Found 2 errors"


@pytest.mark.parametrize(
    ("output", "unit", "value"),
    [
        ("1.2 s", "ms", 1200),
        ("1.1 msec per loop", "usec", 1100),
        ("1.5M\tdist", "K", 1500),
        ("3 s", "kB", 3),
        ("3 s", "", 3),
    ],
)
def test_a_unit_is_converted_to_another_of_its_kind(output, unit, value):
    assert numbers.in_unit(numbers.read(output), unit) == value


@pytest.mark.parametrize(("typed", "value"), [("0", 0), ("90%", 90), ("-1.5", -1.5), ("1,000", 1000)])
def test_a_typed_number(typed, value):
    assert numbers.parse(typed) == value


@pytest.mark.parametrize("typed", ["", "nan", "1,5", "1.5s", "wasm32"])
def test_a_typed_number_is_all_number(typed):
    with pytest.raises(ValueError, match="is not a number"):
        numbers.parse(typed)
