"""A run on one self-contained HTML page."""

import base64
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import PurePath
from typing import Any

_VERBS = {
    "finished": "Finished at",
    "converged": "Converged at",
    "not-converged": "Did not converge by",
    "diverged": "Diverged at",
    "interrupted": "Interrupted at",
    "running": "Not ended; last seen at",
}
_RESULT_TABLES = {"boundaries": "Boundaries", "probes": "Probes", "fields": "Fields"}
_RUN_KEYS = "date backend strategy precision threads ranks mesh device state_sha256 host slurm versions"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1em }
h1 { margin-bottom: .3em; overflow-wrap: anywhere }
h2 { font-size: 1.15em; margin: 1.8em 0 .4em }
img { display: block; max-width: 100%; margin: 1.2em auto }
.status { padding: .7em 1em; border-left: 5px solid #b3261e; background: #fcefee }
.finished, .converged { border-color: #1e7d3c; background: #edf7f0 }
.interrupted, .running { border-color: #b07100; background: #fdf6e7 }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em 1.5em .25em 0; border-bottom: 1px solid #dde2e8; text-align: left }
tbody th { font-weight: 500 }
"""


def headline(summary: Mapping[str, Any]) -> str:
    """How a run ended, in a sentence."""
    when = f"step {summary['steps']}" + ("" if summary["steady"] else f", time {summary['time'] or 0:.6g}")
    reason = summary.get("reason")
    return f"{_VERBS[summary['status']]} {when}" + (f": {reason.rstrip('.')}." if reason else ".")


def as_text(value: Any) -> str:
    """A value of the summary, for people to read."""
    if isinstance(value, list):
        return f"[{', '.join(map(as_text, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def flattened(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested tables, by dotted key."""
    for key, value in tree.items():
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            value = dict(enumerate(value))
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def _row(name: str, values: list[Any]) -> str:
    cells = "".join(f"<td>{escape(as_text(value))}</td>" for value in values)
    return f"<tr><th>{escape(name)}</th>{cells}</tr>\n"


def _section(title: str, head: list[str], rows: list[str]) -> str:
    if not rows:
        return ""
    header = "".join(f"<th>{escape(name)}</th>" for name in head)
    table = f"<table><thead><tr>{header}</tr></thead><tbody>\n{''.join(rows)}</tbody></table>"
    return f'<h2>{title}</h2>\n<div class="table">{table}</div>\n'


def _grid(title: str, items: Mapping[str, Mapping[str, Any]]) -> str:
    keys = list(dict.fromkeys(key for item in items.values() for key in item))
    rows = [_row(name, [item.get(key) for key in keys]) for name, item in items.items()]
    return _section(title, ["name", *keys], rows)


def _pairs(title: str, tree: Mapping[str, Any]) -> str:
    return _section(title, [], [_row(key, [value]) for key, value in flattened(tree)])


def report_body(summary: Mapping[str, Any], pngs: Mapping[str, bytes]) -> str:
    """The outcome, the pictures and the tables of results."""
    images = (
        f'<img alt="{escape(name)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">\n'
        for name, png in pngs.items()
    )
    return (
        f'<p class="status {escape(summary["status"])}">{escape(headline(summary))}</p>\n'
        + "".join(images)
        + "".join(_grid(title, summary.get(key, {})) for key, title in _RESULT_TABLES.items())
    )


def report_page(summary: Mapping[str, Any], pngs: Mapping[str, bytes]) -> bytes:
    title = escape(PurePath(summary["case_file"] or f"{summary['physics']} case").name)
    return (
        '<!doctype html>\n<html lang="en">\n<head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title} - femgpu</title>\n<style>{_STYLE}</style></head>\n<body>\n<h1>{title}</h1>\n"
        + report_body(summary, pngs)
        + _pairs("Seconds", summary.get("seconds", {}))
        + _pairs("Case", summary["case"])
        + _pairs("Run", {key: summary.get(key) for key in _RUN_KEYS.split()})
        + "</body>\n</html>\n"
    ).encode(errors="replace")
