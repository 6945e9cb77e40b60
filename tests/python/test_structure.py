"""No global state in the object files, and no include against the order of the folders."""

import json
import re
from pathlib import Path

from support import BUILD, ROOT, run

FOLDERS = re.findall(
    r"^\| `(\w+)` \|", (ROOT / "docs" / "architecture.md").read_text(), re.MULTILINE
)

# What the compiler and the standard library's headers put into any object file.
NOT_OURS = re.compile(r"(guard variable for )?(std::|__gnu_cxx::|DW\.ref\.)")


def mutable_symbols(*object_files):
    """The symbols in sections that can be written to, but for constants that are only relocated."""
    table = run("objdump", "--syms", "--demangle", *object_files)
    found = set()
    for flags, section, name in re.findall(
        r"^\w+ (.{7}) (\S+)\t\w+ +(?:\.hidden )?(.*)$", table, re.MULTILINE
    ):
        is_mutable = re.match(r"\.[lt]?(data|bss)(?!\.rel\.ro)|\*COM\*", section)
        if is_mutable and "d" not in flags and not NOT_OURS.match(name):
            found.add(name)
    return found


def objects_of(target):
    """Those that today's sources are compiled to, by source: a build folder may keep others."""
    objects = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if output := re.search(rf" -o (CMakeFiles/{target}\.dir/\S+)", entry["command"]):
            unit = Path(entry["file"])
            parts = re.findall(r'#include "(.*\.cpp)"', unit.read_text()) or [unit]
            objects |= {Path(part): BUILD / output[1] for part in parts}
    return objects


def test_the_library_has_no_mutable_global_or_thread_local():
    objects = objects_of("covey_objects")
    assert {*objects, *ROOT.glob("src/cli/**/*.cpp")} == set(ROOT.glob("src/**/*.cpp"))
    assert mutable_symbols(*set(objects.values())) == set()


def test_the_command_has_only_its_signal_flag():
    found = mutable_symbols(*set(objects_of("covey_cli").values()))
    ours = {name for name in found if not re.match("(guard variable for )?CLI::", name)}  # CLI11's
    assert ours == {"covey::cli::(anonymous namespace)::phase"}


def test_the_scan_finds_each_kind_of_planted_state(tmp_path):
    planted = """
        #include <iostream>
        #include <string>
        int zero, one = 1;
        thread_local int own, own_one = 1;
        inline int shared;
        const char* pointer = "text";
        extern const char* const fixed = "text";
        extern const int number = 1;
        const std::string& name() { static const std::string built = "text"; return built; }
        int count() { static int calls; return ++calls + ++shared; }
    """
    run(
        "g++",
        "-std=c++20",
        "-O2",
        "-fPIC",
        "-c",
        "-xc++",
        "-",
        "-o",
        tmp_path / "a.o",
        input=planted,
    )
    found = {name.split("::")[-1] for name in mutable_symbols(tmp_path / "a.o")}
    assert found == {"zero", "one", "own", "own_one", "shared", "pointer", "built", "calls"}


# The folder whose code is behind each public header.
HEADERS = {
    "base": "device error export pool precision shape tensor version waiting",
    "graph": "array_ops custom_op graph lookup_table ops scope size value window_ops",
    "ranks": "process_group",
    "text": "text tokenizer",
    "data": "data iterator open pack pictures table transforms",
    "runtime": "debugging session session_creator weights",
    "models": "architectures model onnx pretrained",
    "train": "progress results trial",
    "sweep": "fit job search train",
    "cli": "covey",
}


def folder_of(name):
    """Of a path as an include has it."""
    first, second = name.removesuffix(".h").split("/")[:2]
    if first != "covey":
        return first
    owners = {header: folder for folder, headers in HEADERS.items() for header in headers.split()}
    return owners.get(second, second)


def breaks_of_order(files):
    return [
        f"{name} includes {included}"
        for name, text in files.items()
        for included in re.findall(r'^#\s*include "(.*)"', text, re.MULTILINE)
        if FOLDERS.index(folder_of(included)) > FOLDERS.index(folder_of(name))
    ]


def test_a_folder_includes_only_those_above_it():
    assert sorted(FOLDERS) == sorted(path.name for path in (ROOT / "src").iterdir())
    files = {
        str(path.relative_to(top)): path.read_text()
        for top in (ROOT / "src", ROOT / "include")
        for path in top.rglob("*.*")
    }
    assert breaks_of_order(files) == []


def test_only_the_runtime_reaches_into_a_session():
    inner = re.compile(r"SessionCore|\bcore\(\)|\binstruments\(\)")
    users = {path.parent.name for path in ROOT.glob("src/**/*.*") if inner.search(path.read_text())}
    assert users == {"runtime"}


def test_the_check_of_includes_finds_planted_breaks():
    files = {
        "graph/ops/a.cpp": '#include "base/fail.h"\n#include "runtime/runner.h"',
        "covey/tensor.h": '#include "covey/nn/layers.h"',
    }
    assert breaks_of_order(files) == [
        "graph/ops/a.cpp includes runtime/runner.h",
        "covey/tensor.h includes covey/nn/layers.h",
    ]
