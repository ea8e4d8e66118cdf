"""Records a program with the recipe that the manual gives for its runtime."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from support.product import ROOT, convert
from support.programs import need_perf, run

MANUAL = ROOT / "docs/runtimes.md"


@dataclass
class Recipe:
    """A row of the manual's table of runtimes."""

    title: str
    command: str
    has_lines: bool
    has_callers: bool

    @property
    def runtime(self):
        word = re.match(r"\.?(\w+)", self.title)[1].lower()
        return {"net": "dotnet"}.get(word, word)

    @property
    def folder(self):
        return {"Python 3.12": "python-3.12", ".NET 10": "dotnet-10"}.get(self.title, self.runtime)

    @property
    def has_jitdump(self):
        return "-k mono" in self.command


def recipes():
    rows = re.findall(
        r"^\| ([^|]+) \| `([^|]*perf record [^|]*)` \| (yes|no) \| (yes|no) \|",
        MANUAL.read_text(),
        re.MULTILINE,
    )
    assert rows, "the manual's table has changed its form"
    return [Recipe(row[0], row[1], row[2] == "yes", row[3] == "yes") for row in rows]


def compile_for_dotnet(folder, work, monkeypatch):
    root = folder / "lib/dotnet"
    monkeypatch.setenv("PATH", str(root), prepend=":")
    monkeypatch.setenv("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
    monkeypatch.setenv("DOTNET_CLI_TELEMETRY_OPTOUT", "1")
    (compiler,) = root.glob("sdk/*/Roslyn/bincore/csc.dll")
    (library,) = root.glob("shared/Microsoft.NETCore.App/*")
    names = ["Private.CoreLib", "Runtime", "Console"]
    references = [f"-r:{library}/System.{name}.dll" for name in names]
    run("dotnet", compiler, "-optimize", "-out:app.dll", *references, "app.cs", cwd=work)
    framework = {"name": "Microsoft.NETCore.App", "version": library.name}
    settings = {"runtimeOptions": {"framework": framework}}
    (work / "app.runtimeconfig.json").write_text(json.dumps(settings))


def prepare(runtime, folder, work, monkeypatch):
    if runtime == "dotnet":
        compile_for_dotnet(folder, work, monkeypatch)
    elif runtime == "erlang":
        run("erlc", "app.erl", cwd=work)
    elif runtime == "go":
        run("go", "build", "app.go", cwd=work)
    elif runtime == "java":
        run("javac", "-J-XX:TieredStopAtLevel=1", "App.java", cwd=work)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(folder.parent / "jvmti"))
        # Inlining would rightly merge the functions of the known shape.
        monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:CompileCommand=dontinline,App::*")


def record_with(recipe, programs, folder, work, monkeypatch):
    """Runs the app of the folder `programs`, and returns the database of work/perf.data."""
    need_perf()
    shutil.copytree(Path(__file__).parent / programs, work)
    prepare(recipe.runtime, folder, work, monkeypatch)
    # perf would write the recording into a pipe on its standard output.
    run("bash", "-c", f"{recipe.command} > /dev/null", cwd=work, input="")
    return convert(work / "perf.data")


def remove_runtime_files(db):
    """Runtimes put these into /tmp themselves."""
    for pid in db.column("select distinct pid from processes where pid > 0"):
        for pattern in (f"perf*-{pid}.map", f"jit-{pid}.dump", f"jitted-{pid}-*.so"):
            for path in Path("/tmp").glob(pattern):
                path.unlink()
