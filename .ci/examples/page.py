"""Runs one page's examples from top to bottom, in a copy of the folder that files.py wrote.

`sh` blocks run in bash, and `python` blocks share their names. An expression that is followed by a
literal in a comment, as in `1 + 1  # 2`, must have that value. Other blocks are not run.

A comment on the line before a block changes what is done with it:

    <!-- file: lessons/a.vtt -->    the block is written to that file
    <!-- refused -->                the block must end in one of our error messages
    <!-- not run: the reason -->    for what needs a corpus or hours

Two comments stand by themselves:

    <!-- setup: ... -->             Python that the reader needn't see, on any number of lines
    <!-- serve: BASE -->            the export is served on the tests' stand-in for TF Serving
"""

import ast
import os
import re
import shutil
import subprocess
import sys
import traceback
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

from role_slu import InputError

ROOT = Path(__file__).resolve().parents[2]
STEP = re.compile(
    r"^<!-- (?P<action>setup|serve):\s(?P<argument>(?s:.*?))\s*-->"
    r"|^(?: *<!-- (?P<mark>file|refused|not run)(?:: (?P<detail>.*?))? -->\n+)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<code>(?s:.*?))^ *```$",
    re.MULTILINE,
)
ADDRESS = re.compile(r"(?:127\.0\.0\.1|localhost):(850[01])")
# .ci/run has installed and tested already, and `serve` takes Docker's place.
# Training is cut short, to keep CI quick.
SHELL = """set -euo pipefail
pip() { :; }; pytest() { :; }; docker() { :; }
curl() { command curl --fail-with-body --noproxy '*' "$@"; }
role-slu() { if [[ $1 == train ]]; then set -- "$@" --epochs 3; fi; command role-slu "$@"; }
"""


class Page:
    def __init__(self, stack: ExitStack, log: IO[str]) -> None:
        self.stack, self.log = stack, log
        self.names: dict[str, Any] = {"__name__": "example"}
        self.ports: dict[str, int] = {}
        self.ran = self.skipped = 0

    def take(self, step: re.Match[str]) -> None:
        code = re.sub(f"(?m)^{step['indent']}", "", step["code"] or "")
        if step["action"] == "setup":
            exec(step["argument"], self.names)
        elif step["action"] == "serve":
            self.serve(Path(step["argument"]).resolve())
        elif step["mark"] == "file":
            Path(step["detail"]).parent.mkdir(parents=True, exist_ok=True)
            Path(step["detail"]).write_text(code, "utf-8")
        elif step["mark"] == "not run":
            self.skipped += 1
        elif step["language"] in ("sh", "bash", "python"):
            run = self.python if step["language"] == "python" else self.shell
            self.ran += 1
            try:
                run(ADDRESS.sub(self.address, code))
            except InputError:
                if step["mark"] != "refused":
                    raise
            else:
                assert step["mark"] != "refused", "It was not refused."

    def shell(self, code: str) -> None:
        command = ["bash", "-c", SHELL + code]
        status = subprocess.call(
            command, stdin=subprocess.DEVNULL, stdout=self.log, stderr=self.log
        )
        if status:
            raise (InputError if status == 2 else RuntimeError)(f"The exit status was {status}.")

    def python(self, code: str) -> None:
        for statement in ast.parse(code).body:
            source = ast.unparse(statement)
            if not isinstance(statement, ast.Expr):
                exec(source, self.names)
                continue
            found = eval(source, self.names)
            line = code.encode().splitlines()[(statement.end_lineno or 1) - 1]
            comment = line[statement.end_col_offset :].decode().strip(" #")
            try:
                shown = ast.literal_eval(comment)
            except (SyntaxError, ValueError):
                continue
            assert "..." in comment or found == shown, f"{source} is {found!r}, not {comment}."

    def serve(self, base: Path) -> None:
        sys.path.append(str(ROOT / "tests" / "serving"))
        from servers import serving

        server = self.stack.enter_context(serving("stand-in", base))
        self.ports = {"8500": server.grpc_port, "8501": server.rest_port}

    def address(self, shown: re.Match[str]) -> str:
        assert self.ports, "This example needs a `serve` comment before it."
        return f"127.0.0.1:{self.ports[shown[1]]}"


def main(files: Path, path: Path) -> int:
    text = path.read_text("utf-8")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        shutil.copytree(files, folder, dirs_exist_ok=True)
        shutil.copytree(ROOT / "exported_models", folder / "exported_models")
        shutil.copytree(ROOT / "docs", folder / "docs")
        stack.enter_context(chdir(folder))
        log = stack.enter_context(TemporaryFile("w+", 1, "utf-8", errors="replace"))
        page = Page(stack, log)
        for step in STEP.finditer(text):
            start = log.tell()
            try:
                with redirect_stdout(log), redirect_stderr(log):
                    page.take(step)
            except Exception:
                log.seek(start)
                line = text.count("\n", 0, step.start()) + 1
                print(f"{path}:{line} failed:\n{step[0]}\n{log.read()}{traceback.format_exc()}")
                return 1
        if os.environ.get("EXAMPLE_OUTPUT"):
            log.seek(0)
            print(log.read())
    print(f"{path.name}: {page.ran} example(s) ran, and {page.skipped} are marked as not run")
    return 0


sys.exit(main(*map(Path, sys.argv[1:])))
