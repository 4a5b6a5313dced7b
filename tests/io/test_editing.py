import pytest

from ilcseg.config.parsing import parse_file
from ilcseg.io.editing import set_key


@pytest.mark.parametrize(
    "text",
    [
        "# Größe\nseed: 1\ndata:  # mine\n    # the first\n    root: a\t\n",
        "\ufeffdata:\r\n  root: a\r\nseed: 1",
        "\ufeffdata: {root: a}  # mine\nseed: 1\n",
        '{"seed": 1, "data": {\n  "root": "a"\n}}',
        "seed: 1\rdata:\r  adopted:  # mine\r  root: a\r",
        "seed: 1\ndata: {adopted: null, root: a}\n",
    ],
)
def test_only_the_key_changes(tmp_path, text):
    path = tmp_path / "a.yaml"
    path.write_bytes(text.encode())
    set_key(path, "data", "adopted", "ü: #1")
    assert parse_file(path)[0] == {"seed": "1", "data": {"root": "a", "adopted": "ü: #1"}}
    new = path.read_bytes().decode()
    assert all(new.count(part) == text.count(part) for part in ("# mine", "\ufeff", "Größe"))
    assert ("\n" in new, "\r" in new) == ("\n" in text, "\r" in text)
