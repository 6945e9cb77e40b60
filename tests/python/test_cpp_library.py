"""The C++ library as another project sees it."""

import re
import subprocess

from support import BUILD, ROOT, build_example, last_number, run


def test_another_project_finds_the_installed_library_and_trains(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "staged")
    prefix = (tmp_path / "staged").rename(tmp_path / "moved")
    assert last_number(build_example(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")) > 0.83
    assert "accuracy" in run(
        prefix / "bin" / "covey",
        "evaluate",
        "best-model",
        "/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz",
        cwd=tmp_path,
    )


def test_only_the_public_api_is_exported():
    headers = "".join(path.read_text() for path in (ROOT / "include").rglob("*.h"))
    public = set(re.findall(r"(?:class|struct) COVEY_API (\w+)", headers))
    public |= set(re.findall(r"^(?:\[\S+ )?COVEY_API [^(]*?(\w+)\(", headers, re.MULTILINE))
    public |= set(re.findall(r"^COVEY_API \w+ (operator)\W", headers, re.MULTILINE))
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", "-j", BUILD / "libcovey.so")
    pattern = r"(?:[a-z ]+ for )?covey::(?:nn::|text::|data::|models::|search::)?(\w+)"
    matches = {symbol: re.match(pattern, symbol) for symbol in symbols.splitlines()}
    assert {match[1] if match else symbol for symbol, match in matches.items()} == public


def test_public_headers_include_only_each_other_and_the_standard_library():
    for header in (ROOT / "include").rglob("*.h"):
        for included in re.findall(r"#include (\S+)", header.read_text()):
            assert re.fullmatch(r'<\w+>|"covey/[\w/]+\.h"', included), header


def test_missing_packages_are_reported_with_the_line_that_installs_them(tmp_path):
    hidden = ["-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON", "-DCOVEY_sleef_LIBRARY=OFF"]
    done = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, *hidden], capture_output=True, text=True, check=False
    )
    assert done.returncode != 0
    assert "sudo apt-get install libsleef-dev libfmt-dev\n" in done.stderr
