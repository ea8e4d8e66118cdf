"""Writes the man page, the bash completion or docs/commands.md from what `--help` prints.

Usage: reference.py man|bash|markdown PERF2DB
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

OPTION = re.compile(r"  (?:(-\w), |    )(--[\w-]+) (\S*) {2,}(.+)")

INTRODUCTION = [
    "perf2db reads the recordings that perf record writes, resolves each sample's stack to"
    " functions, source lines and inlined calls, and loads them into SQLite or PostgreSQL.",
    "TARGET is a SQLite file, a postgresql:// URI or libpq's KEY=VALUE pairs."
    " Without a command, perf2db imports."
    " Results go to standard output, and messages to standard error.",
]
EXIT_STATUSES = {
    "0": "Done. Also for a duplicate, and for a valid recording with no samples.",
    "1": "Failed. In a batch this wins over 3; the other recordings are still loaded.",
    "2": "Wrong usage.",
    "3": "Imported, but a recording was damaged or cut short.",
}
ENVIRONMENT = {
    "DEBUGINFOD_URLS": "Servers to ask for binaries and debug files. Unset, none is asked.",
    "HOME": "Its folder .debug is perf's build-id cache.",
    "XDG_CACHE_HOME": "Its folder perf2db keeps debug info between runs. Unset, ~/.cache.",
    "PERF2DB_DISK_CACHE": "The default of --disk-cache: the limit in MiB, or 0 for no cache.",
    "TMPDIR": "Where rows wait for a busy database, in an unnamed file. Unset, /var/tmp.",
    "PGHOST, PGUSER, PGPASSFILE, ...": "libpq's settings, for what a PostgreSQL TARGET leaves out.",
    "PERF2DB_RECONNECT_SECONDS": "How long to wait for a PostgreSQL server that has gone (60).",
}


@dataclass
class Option:
    letter: str | None
    name: str
    value: str
    help: str

    @property
    def spellings(self) -> list[str]:
        return [self.letter, self.name] if self.letter else [self.name]

    @property
    def heading(self) -> str:
        return f"{', '.join(self.spellings)} {self.value}".strip()


@dataclass
class Command:
    name: str
    usage: str
    summary: str
    details: str
    options: list[Option]


def ask(*arguments: str) -> str:
    return subprocess.check_output([sys.argv[2], *arguments], text=True)


def read_command(name: str) -> Command:
    head, _, listing = ask(name, "--help").rpartition("\nOptions:\n")
    usage, summary, details = head.split("\n", 2)
    options = []
    for line in listing.splitlines():
        found = OPTION.fullmatch(line)
        if not found:
            sys.exit(f"perf2db {name} --help: not an option: {line}")
        options.append(Option(found[1], found[2], found[3], found[4]))
    return Command(name, usage.removeprefix("Usage: "), summary, details.strip("\n"), options)


def read_commands() -> list[Command]:
    listing = ask("--help").split("Commands:\n")[1].split("\n\n")[0]
    return [read_command(line.split()[0]) for line in listing.splitlines()]


def stretches(details: str) -> list[tuple[bool, str]]:
    """Splits help text into paragraphs and indented blocks, and says which are indented."""
    found = re.findall(r"((?:^ .*\n?)+)|((?:^\S.*\n?)+)", details, re.M)
    return [(bool(block), (block or paragraph).rstrip("\n")) for block, paragraph in found]


def roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("~", r"\(ti")
    return re.sub(r"^\.", r"\\&.", text, flags=re.M)


def man_list(entries: dict[str, str]) -> list[str]:
    return [f".TP\n\\fB{roff(term)}\\fR\n{roff(text)}" for term, text in entries.items()]


def man(commands: list[Command]) -> list[str]:
    lines = [f'.TH PERF2DB 1 "" "{ask("--version").strip()}" "User Commands"', ".ad l", ".nh"]
    lines += [".SH NAME", r"perf2db \- load Linux perf recordings into SQLite or PostgreSQL"]
    lines += [".SH SYNOPSIS", "\n.br\n".join(roff(command.usage) for command in commands)]
    lines += [".br", roff("perf2db --version")]
    lines += [".SH DESCRIPTION", "\n.PP\n".join(map(roff, INTRODUCTION)), ".SH COMMANDS"]
    for command in commands:
        lines += [f'.SS "{roff(command.usage)}"', roff(command.summary)]
        for is_block, text in stretches(command.details):
            lines += [".PP", "\n.br\n".join(roff(text).splitlines()) if is_block else roff(text)]
        lines += man_list({option.heading: option.help for option in command.options})
    lines += ['.SH "EXIT STATUS"', *man_list(EXIT_STATUSES)]
    lines += [".SH ENVIRONMENT", *man_list(ENVIRONMENT)]
    return lines + ['.SH "SEE ALSO"', r"\fBperf\-record\fR(1), \fBsqlite3\fR(1), \fBpsql\fR(1)"]


def prose(text: str) -> str:
    return re.sub(r"([|*<\\])", r"\\\1", text)


def markdown_table(heading: str, entries: dict[str, str]) -> list[str]:
    rows = ["| `%s` | %s |" % (key.replace("|", r"\|"), prose(v)) for key, v in entries.items()]
    return [f"| {heading} | meaning |", "|---|---|", *rows, ""]


def markdown(commands: list[Command]) -> list[str]:
    lines = ["# Commands", "", "<!-- `make docs` writes this page from `perf2db --help`. -->", ""]
    lines += [paragraph + "\n" for paragraph in INTRODUCTION]
    lines += [f"- [{c.name}](#{c.name}): {prose(c.summary)}" for c in commands] + [""]
    for command in commands:
        lines += [f"## {command.name}", "", "```text", command.usage, "```", ""]
        lines += [prose(command.summary), ""]
        for is_block, text in stretches(command.details):
            lines += [f"```text\n{text}\n```" if is_block else prose(text), ""]
        lines += markdown_table("option", {o.heading: o.help for o in command.options})
    lines += ["## Exit status", "", *markdown_table("status", EXIT_STATUSES)]
    return lines + ["## Environment", "", *markdown_table("variable", ENVIRONMENT)[:-1]]


def bash(commands: list[Command]) -> list[str]:
    cases = []
    for command in commands:
        options = " ".join(option.name for option in command.options)
        values = " ".join(
            f"[{spelling}]='{option.value}'"
            for option in command.options
            for spelling in option.spellings
            if option.value
        )
        cases.append(f'    {command.name})\n        options="{options}"')
        cases.append(f"        values=({values})\n        ;;")
    template = Path(__file__).with_name("completion.bash.in").read_text(encoding="utf-8")
    template = template.replace("@COMMANDS@", " ".join(command.name for command in commands))
    return template.replace("@CASES@", "\n".join(cases)).splitlines()


if __name__ == "__main__":
    write = {"man": man, "bash": bash, "markdown": markdown}[sys.argv[1]]
    print("\n".join(write(read_commands())))
