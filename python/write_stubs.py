"""Writes the type stubs of the package that was built in the folder given as the argument."""

import importlib
import re
import sys
from pathlib import Path

from nanobind.stubgen import StubGen


def main() -> None:
    folder = Path(sys.argv[1])
    sys.path.insert(0, str(folder))
    for file in ("__init__", "nn", "text", "data", "models", "search"):
        module = importlib.import_module("covey" if file == "__init__" else f"covey.{file}")
        generator = StubGen(module, include_private=True)
        generator.put(module)
        text = re.sub(r"os\.PathLike(?!\[)", "os.PathLike[str]", generator.get())
        # These only catch a wrong keyword, to name the right one.
        text = re.sub(r"(, )?\*\*unknown[^)]*", "", text)
        # This class has the name of one of its bases.
        text = text.replace("(Error, TimeoutError)", "(Error, builtins.TimeoutError)")
        text = text.replace("= 0) -> slice:", "= 0) -> builtins.slice:")
        if "builtins." in text:
            text = re.sub(r"^(?=import |from )", "import builtins\n", text, count=1, flags=re.M)
        (folder / "covey" / f"{file}.pyi").write_text(text)


if __name__ == "__main__":
    main()
