"""Each way of getting Covey, from the start."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from support import ROOT, build_example, last_number, run

CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.fixture(autouse=True)
def _shared_compiler_cache(monkeypatch, tmp_path):
    """Has each build see the paths and flags of build/release, so that ccache knows most files."""
    shutil.rmtree(ROOT / "build" / "pip", ignore_errors=True)
    monkeypatch.setitem(CLEAN, "SKBUILD_BUILD_DIR", "build/pip")
    strict = CLEAN.get("COVEY_WARNINGS_AS_ERRORS", "OFF")
    monkeypatch.setitem(CLEAN, "CMAKE_ARGS", f"-DCOVEY_WARNINGS_AS_ERRORS={strict}")
    monkeypatch.setitem(CLEAN, "TMPDIR", str(tmp_path))


def install(folder, requirement):
    """Installs into a new virtual environment, and returns its folder of programs."""
    run(sys.executable, "-m", "venv", folder / "venv")
    programs = folder / "venv" / "bin"
    sources = {"CCACHE_BASEDIR": str(ROOT if requirement == "." else folder)}
    run(programs / "pip", "install", requirement, env=CLEAN | sources, cwd=ROOT)
    return programs


def check_main_job(programs, folder):
    options = {"env": CLEAN, "cwd": folder}
    config = ROOT / "examples" / "fashion_mnist" / "sweep.toml"
    assert "The winner is" in run(programs / "covey", "train", config, "--out", "run", **options)
    example = ROOT / "examples" / "python" / "sweep.py"
    assert last_number(run(programs / "python", example, **options)) > 0.83


@pytest.mark.parametrize("requirement", [".", f"git+file://{ROOT}"], ids=["folder", "git"])
def test_pip_installs_the_package_and_the_command(requirement, tmp_path):
    check_main_job(install(tmp_path, requirement), tmp_path)


def test_a_repaired_wheel_brings_its_own_libraries_and_its_types(tmp_path):
    tools = Path(sys.executable).parent
    run(tools / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path / "plain", ROOT, env=CLEAN)
    with_tools = CLEAN | {"PATH": f"{tools}:{CLEAN['PATH']}"}
    run(
        tools / "auditwheel",
        "repair",
        *(tmp_path / "plain").iterdir(),
        cwd=tmp_path,
        env=with_tools,
    )
    (wheel,) = (tmp_path / "wheelhouse").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        assert {"covey/py.typed", "covey/__init__.pyi", "covey/nn.pyi"} <= set(archive.namelist())

    programs = install(tmp_path, wheel)
    check_main_job(programs, tmp_path)
    code = "import covey; print(open('/proc/self/maps').read())"
    loaded = run(programs / "python", "-c", code, env=CLEAN, cwd=tmp_path).split()
    for library in ("libsleef", "libhwy", "libfmt", "libzip", "libisal"):
        assert {"covey.libs" in path for path in loaded if library in path} == {True}, library


def test_add_subdirectory_works(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(Outer LANGUAGES CXX)
        add_subdirectory("{ROOT}" covey)
        add_executable(sweep "{ROOT}/examples/cpp/sweep.cpp")
        target_link_libraries(sweep PRIVATE Covey::covey)""")
    assert last_number(build_example(tmp_path, source=tmp_path)) > 0.83
