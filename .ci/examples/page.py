"""Runs the examples of the manual's pages, and checks or refreshes the output that they show.

Each page runs from top to bottom, in a copy of the folder that files.py wrote. `sh` blocks run as
commands, and `python` blocks share their names. An expression that is followed by a literal in a
comment, as in `1 + 1  # 2`, must have that value. Other blocks are not run.

A comment on the line before an example changes what is done with it:

    <!-- file: lessons/a.vtt -->    the block is written to that file
    <!-- refused -->                the block must end in one of our error messages
    <!-- not run: the reason -->    for what needs a corpus or hours
    <!-- quick -->                  `role-slu train` and `Tagger()` train for one epoch. Use it only
                                    where the page shows no output of that training or its model.

A comment on the line before any other block says that it holds what the last example printed:

    <!-- output -->                        all of it, from standard output and standard error
    <!-- output | tail -5 -->              the part that this shell command lets through
    <!-- output | head -4 tagged.csv -->   the command may also ignore it, and show a file
    <!-- output varies | tail -5 -->       for output that depends on a model that was just trained

With --update, those blocks are rewritten. Otherwise each must have the words that were printed, in
order. Figures and spacing are not compared. Training differs a little between processors, and so
may its verdicts and labels, so a block that `varies` needs only half of its words to match.
Lines that say how much time is left are never shown, and the folder's path becomes /path/to.

Two comments stand by themselves:

    <!-- setup: ... -->             Python that the reader needn't see, on any number of lines
    <!-- serve: BASE -->            the export is served on the tests' stand-in for TF Serving
"""

import argparse
import ast
import difflib
import multiprocessing
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from role_slu import Config, InputError, cli

ROOT = Path(__file__).resolve().parents[2]
STEP = re.compile(
    r"^<!-- (?P<action>setup|serve):\s(?P<argument>(?s:.*?))\s*-->"
    r"|^(?: *<!-- (?P<mark>file|refused|not run|quick|output varies|output)"
    r"(?:(?::| \|) (?P<detail>.*?))? -->\n+)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<code>(?s:.*?))^ *```$",
    re.MULTILINE,
)
ADDRESS = re.compile(r"(?:127\.0\.0\.1|localhost):(850[01])")
WORD = re.compile(r"[^\W\d_]+")
PROGRESS = re.compile(r"^.*% of the training is done.*\n", re.MULTILINE)  # more on slow machines
QUOTED = re.compile(r"'[^']*'|\"[^\"$`]*\"")
SHELL_SYNTAX = re.compile(r"[|&;<>$*?`(]")
# .ci/run has installed and tested already, and `serve` takes Docker's place.
SHELL = """set -euo pipefail
pip() { :; }; pytest() { :; }; docker() { :; }
curl() { command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; }
"""
INPUT_ERROR = 2  # the exit status of role-slu when it refuses its input


class Page:
    """The state of one page, as its examples run in the current folder."""

    def __init__(self, stack: ExitStack, update: bool) -> None:
        self.stack = stack
        self.update = update
        self.names: dict[str, Any] = {"__name__": "example", "ONE_EPOCH": Config(epochs=1)}
        self.ports: dict[str, int] = {}
        self.printed = StringIO()  # by the last example

    def take(self, step: re.Match[str]) -> str:
        """Does what one step of the page says, and returns the text that should stand there."""
        code = re.sub(f"(?m)^{step['indent']}", "", step["code"] or "")
        if step["action"] == "setup":
            exec(step["argument"], self.names)
        elif step["action"] == "serve":
            self.serve(Path(step["argument"]).resolve())
        elif step["mark"] == "file":
            Path(step["detail"]).parent.mkdir(parents=True, exist_ok=True)
            Path(step["detail"]).write_text(code, "utf-8")
        elif step["mark"] in ("output", "output varies"):
            output = self.output(step["detail"] or "cat")
            if not self.update:
                compare(code, output, varies=step["mark"] == "output varies")
            opening = step.string[step.start() : step.start("code")]
            return opening + textwrap.indent(f"{output}\n```", step["indent"])
        elif step["language"] in ("sh", "bash", "python"):
            self.printed = StringIO()
            if step["mark"] != "not run":
                self.run(ADDRESS.sub(self.address, code), step["language"], step["mark"])
        return step[0]

    def run(self, code: str, language: str, mark: str | None) -> None:
        if mark == "quick":
            code = re.sub(r"(?m)^role-slu train ", "role-slu train --epochs 1 ", code)
            code = code.replace("Tagger()", "Tagger(ONE_EPOCH)")
        try:
            with redirect_stdout(self.printed), redirect_stderr(self.printed):
                if language == "python":
                    self.python(code)
                else:
                    self.shell(code)
        except InputError as error:
            if mark != "refused":
                raise
            if language == "python":
                print(f"InputError: {error}", file=self.printed)
        else:
            assert mark != "refused", "It was not refused."

    def shell(self, code: str) -> None:
        """Runs plain role-slu commands in this process, to save starting TensorFlow for each."""
        lines = code.replace("\\\n", " ").strip().splitlines()
        if all(map(is_plain_command, lines)):
            for line in lines:
                check_status(cli.main(shlex.split(line, comments=True)[1:]))
            return
        done = subprocess.run(
            ["bash", "-c", SHELL + code],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
        )
        print(done.stdout, end="")
        check_status(done.returncode)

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

    def output(self, command: str) -> str:
        """Returns what `command` makes of the last example's output, without this run's paths."""
        printed = PROGRESS.sub("", self.printed.getvalue()).replace(str(Path.cwd()), "/path/to")
        done = subprocess.run(
            ["bash", "-c", command], input=printed, capture_output=True, encoding="utf-8"
        )
        output = "\n".join(line.rstrip() for line in done.stdout.splitlines()).strip("\ufeff\n")
        assert output, f"There is no output to show. {done.stderr}"
        return output

    def serve(self, base: Path) -> None:
        sys.path.append(str(ROOT / "tests" / "serving"))
        from servers import serving

        server = self.stack.enter_context(serving("stand-in", base))
        self.ports = {"8500": server.grpc_port, "8501": server.rest_port}
        with server.client("rest") as client:  # the first request is slow, and this client waits
            client.describe()

    def address(self, shown: re.Match[str]) -> str:
        assert self.ports, "This example needs a `serve` comment before it."
        return f"127.0.0.1:{self.ports[shown[1]]}"


def is_plain_command(line: str) -> bool:
    """Tells whether a line calls role-slu and needs nothing of a shell."""
    unquoted = QUOTED.sub("", line).partition(" #")[0]
    return (
        line.startswith("role-slu ") and "--help" not in line and not SHELL_SYNTAX.search(unquoted)
    )


def check_status(status: int) -> None:
    if status:
        error = InputError if status == INPUT_ERROR else RuntimeError
        raise error(f"The exit status was {status}.")


def compare(shown: str, printed: str, varies: bool) -> None:
    """Fails if a page shows other words than its example printed."""
    words = difflib.SequenceMatcher(None, WORD.findall(shown), WORD.findall(printed), False)
    if not shown.strip() or words.ratio() < (0.5 if varies else 1):
        changes = "\n".join(difflib.ndiff(shown.splitlines(), printed.splitlines()))
        raise AssertionError(f"The output has changed. If that is right, use --update.\n{changes}")


def run_page(path: Path, files: Path, update: bool) -> bool:
    """Runs one page, prints how it went, and tells whether it passed."""
    text = path.read_text("utf-8")
    started = time.monotonic()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        shutil.copytree(files, folder, dirs_exist_ok=True)
        shutil.copytree(ROOT / "exported_models", folder / "exported_models")
        shutil.copytree(ROOT / "docs", folder / "docs")
        stack.enter_context(chdir(folder))
        page = Page(stack, update)

        def take(step: re.Match[str]) -> str:
            earlier = page.printed
            try:
                refreshed = page.take(step)
            except (Exception, SystemExit):
                line = text.count("\n", 0, step.start()) + 1
                print(f"{path}:{line} failed:\n{step[0]}\n{page.printed.getvalue()}", flush=True)
                raise
            if os.environ.get("EXAMPLE_OUTPUT") and page.printed is not earlier:
                print(f"{step[0]}\n{page.printed.getvalue()}", flush=True)
            return refreshed

        try:
            refreshed = STEP.sub(take, text)
        except (Exception, SystemExit):
            traceback.print_exc()
            return False
    if update:
        path.write_text(refreshed, "utf-8")
    print(f"{os.path.relpath(path)} passed in {time.monotonic() - started:.0f} s", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, help="the folder that files.py wrote")
    parser.add_argument("--update", action="store_true", help="rewrite the output that is shown")
    parser.add_argument("pages", type=Path, nargs="*", help="by default, README.md and docs/")
    args = parser.parse_intermixed_args()
    pages = args.pages or [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

    # Each page gets a fresh process. With several, they share one import of TensorFlow.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tensorflow", "keras"] if len(pages) > 1 else [])
    run = partial(run_page, files=args.files.resolve(), update=args.update)
    with ProcessPoolExecutor(2, context, max_tasks_per_child=1) as pool:
        passed = list(pool.map(run, [page.resolve() for page in pages]))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
