import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from backports import zstd

from harness.core.errors import HarnessError
from harness.formats import limits
from harness.formats.keys import read_judgments
from harness.formats.runs import read_run
from harness.formats.text import read_bytes, read_json, read_text
from tests.corpora import table_rows


@pytest.fixture
def file(workspace):
    def write(content):
        Path("f").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Path("f")

    return write


def test_text_loses_its_mark_its_packing_and_windows_line_ends(file):
    members = gzip.compress("\ufeffé\r\n".encode()) + gzip.compress(b"b\r\n") + bytes(9)
    assert read_text(file(members)) == "é\nb\n"


def test_a_row_above_the_header_is_no_title_but_a_label_is(file):
    below = "id,name\nd2,Jaws\nx,Alien\n"
    assert [line for line, _ in table_rows(file(f"Made by,export\n{below}"))] == [3, 4]
    with pytest.raises(HarnessError, match=r"^f:1: this looks like data"):
        table_rows(file(f"d1,Alaska\n{below}"))


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_is_found_under_its_title(file, delimiter):
    text = 'Products||\n\n ID |Name\n010|"a|\n""b"""\n|\n# note\n#2| NA \n'.replace("|", delimiter)
    assert table_rows(file(text)) == [
        (4, {"id": "010", "name": f'a{delimiter}\n"b"'}),
        (8, {"id": "#2", "name": "NA"}),
    ]


def test_stray_quotes_in_a_tsv_are_text(file):
    rows = table_rows(file('id\ttext\n1\t"open\n2\tplain\n3\t"Hi" she said\n'))
    assert [row["text"] for _, row in rows] == ['"open', "plain", '"Hi" she said']


def test_two_columns_of_one_name_are_refused(file):
    with pytest.raises(HarnessError, match=r"^f:1: two columns are named 'id'"):
        table_rows(file("id,ID\n1,2\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a": 1},\n{"a": "a",\n"\\u0061": 2}]', "3: 'a' is given twice, first on line 2"),
        ('{"a": 1,\n"b" 2}', "2: not valid JSON"),
        ('[1,\n"\\ud83d"]', "2: .*half of a character"),
        ("[1,\n" + "9" * 5000 + "]", "2: .*too many digits"),
        ("\n" + "[" * 101 + "]" * 101, "2: .*deeper than the limit"),
        (b'\xef\xbb\xbf[\n"\xe9"]', r"2: not UTF-8 text \(byte 0xe9\)"),
        (" ", "1: the file is empty"),
    ],
    ids=range(7),
)
def test_a_fault_in_json_names_its_line(file, content, message):
    with pytest.raises(HarnessError, match=f"^f:{message}"):
        read_json(file(content))


def test_json_may_reach_the_limit_and_brackets_in_text_do_not_count(file):
    value = read_json(file("[" * 100 + '"\\"' + "[" * 200 + '\\ud83d\\ude00"' + "]" * 100))
    for _ in range(100):
        (value,) = value
    assert value == '"' + "[" * 200 + "😀"


def refusal_and_memory(read, path):
    tracemalloc.start()
    try:
        with pytest.raises(HarnessError) as caught:
            read(path)
        return str(caught.value), tracemalloc.get_traced_memory()[1] / limits.MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("read", [read_run, read_judgments, table_rows])
def test_an_endless_line_is_refused_in_little_memory(file, read):
    content = gzip.compress(b"\n") + gzip.compress(b"x" * limits.MIB) * 1000
    message, memory = refusal_and_memory(read, file(content))
    assert message == f"f:2: {limits.TOO_LONG}"
    assert memory < 100


@pytest.mark.parametrize("read", [read_bytes, read_run, read_judgments])
def test_a_file_that_unpacks_to_gigabytes_is_refused_in_little_memory(file, read):
    content = gzip.compress(b"{}") + gzip.compress(b" " * limits.MIB) * 4000
    message, memory = refusal_and_memory(read, file(content))
    assert message == f"f: {limits.TOO_PACKED}"
    assert memory < 100


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, zstd.compress])
def test_the_limits_hold_for_each_compression(file, pack):
    for start, fill, limit in (b"{}", b" ", limits.TOO_PACKED), (b"\n", b"x", limits.TOO_LONG):
        message, memory = refusal_and_memory(
            read_judgments, file(pack(start) + pack(fill * limits.MIB) * 2000)
        )
        assert message.endswith(limit)
        assert memory < 100


def test_a_workbook_that_unpacks_too_far_is_refused_unread(file):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(limits.UNPACKED_FREELY + 1))
    message, memory = refusal_and_memory(read_judgments, file(packed.getvalue()))
    assert message == f"f: {limits.TOO_PACKED}"
    assert memory < 100


def test_a_huge_file_is_refused_unread(file):
    with file("").open("wb") as stream:
        stream.truncate(limits.WHOLE_BYTES + 1)
    message, memory = refusal_and_memory(read_json, Path("f"))
    assert message == f"f: {limits.TOO_LARGE}"
    assert memory < 1


def test_long_cells_are_read_and_the_hosts_limit_on_them_is_left_alone(file):
    file(f'query,doc_id,grade\n"{"q" * 200_000}",d,1\n')
    code = (
        "import csv, pathlib; csv.field_size_limit(1000);"
        "from harness.formats.keys import read_judgments;"
        "print(len(read_judgments(pathlib.Path('f')).queries[0]), csv.field_size_limit())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "200000 1000\n"
