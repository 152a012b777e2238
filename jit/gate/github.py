"""A report as Markdown, and as GitHub's annotations. A branch names things, so all is escaped."""

import re
from collections.abc import Iterator

from ttc.diagnostics.render import printable, render
from ttc.gate.summary import commands, details, headline, remarks, summarise, table, weight
from ttc.gate.verdict import Report

_TABLE_ROWS = 100  # a comment may have 65,536 characters
_DETAILS = 20
_ANNOTATIONS = 10  # of each level: GitHub drops the rest of a step's


def markdown(report: Report) -> str:
    """The report as a comment on a pull request, or as a step's summary."""
    summaries = summarise(report)
    lines = [f"### ttc {_text(headline(report, summaries))}", ""]
    titles, rows, rest = table(report, summaries, _TABLE_ROWS)
    if rows:
        lines.append(f"| verdict | {' | '.join(titles)} |")
        lines.append("|---" * 4 + "|--:" * len(titles[3:]) + "|")
    for verdict, cells in rows:
        marked = f"**{verdict}**" if verdict.fails else verdict
        lines.append(f"| {marked} | {' | '.join(map(_text, cells))} |")
    lines += ["", rest] if rest else []

    for row, title in details(report)[:_DETAILS]:
        lines += ["", f"**{row.verdict}** {_text(title)}: {_text(row.reason)}", ""]
        heaviest = [f"{weight(line):>8}  {line.core}  {line.label}" for line in row.lines]
        lines += _block("\n".join([*heaviest, *commands(row)]))
    for problem in report.problems[:_DETAILS]:
        lines += ["", *_block(render(problem))]
    lines += ["", *(f"- {_text(remark)}" for remark in remarks(report))]
    return "\n".join(lines).rstrip() + "\n"


def annotations(report: Report) -> Iterator[str]:
    """Workflow commands that pin each failure to the line that grew most, or to its kernel."""
    levels: dict[str, list[str]] = {"error": [], "warning": [], "notice": []}

    def add(level: str, file: str, line: int, title: str, message: str) -> None:
        levels[level].append(_command(level, file, line, title, message))

    for each in report.problems:
        add(each.severity, each.file or "", each.line or 0, f"ttc {each.code}", each.message)
    for row, title in details(report):
        grown = [(line.file, line.line) for line in row.lines if line.file and row.subject.file]
        file, line = grown[0] if grown else (row.subject.file, row.line)
        level = "error" if row.verdict.fails else "notice"
        add(level, file, line, title, f"{row.reason}\n{row.command}")
    if report.notes:
        add("notice", "", 0, "ttc gate", "\n".join(report.notes))
    for level, written in levels.items():
        if len(written) > _ANNOTATIONS:
            rest = f"and {len(written) - _ANNOTATIONS + 1:,} more; the step's log has them"
            written[_ANNOTATIONS - 1 :] = [_command(level, "", 0, "ttc gate", rest)]
        yield from written


def _command(level: str, file: str, line: int, title: str, message: str) -> str:
    def escape(text: str, special: str) -> str:
        return re.sub(f"[{special}]", lambda found: f"%{ord(found[0]):02X}", printable(text))

    given = {"file": file, "line": str(line or ""), "title": title}
    properties = (f"{name}=" + escape(text, "%\n:,") for name, text in given.items() if text)
    return f"::{level} {','.join(properties)}::" + escape(message, "%\n")


def _text(text: str) -> str:
    """Text that Markdown, HTML and GitHub's mentions and links all leave alone."""
    special = r"[\\`*\[\]<>|&~$!#]|(?<![^\W_])_|_(?![^\W_])"
    escaped = re.sub(special, r"\\\g<0>", printable(text).replace("\n", " "))
    return re.sub(r"@|:(?=//)|(?<=www)\.", "\\g<0>&#8203;", escaped)


def _block(text: str) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return [f"{fence}text", printable(text), fence]
