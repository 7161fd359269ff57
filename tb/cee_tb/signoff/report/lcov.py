"""Line and branch coverage in LCOV's format."""

from collections import Counter

from cee_tb.signoff.report.code import Point


def tracefile(hits: Counter[Point]) -> str:
    """A line counts as hit only if all its line points are."""
    records = []
    for file in sorted({point.file for point in hits}):
        own = sorted((point, count) for point, count in hits.items() if point.file == file)
        branches = [(point.line, count) for point, count in own if point.kind == "branch"]
        lines: dict[int, int] = {}
        for line, count in branches:
            lines[line] = lines.get(line, 0) + count
        for point, count in own:
            if point.kind == "line":
                lines[point.line] = min(lines.get(point.line, count), count)
        records += [f"SF:rtl/{file}", *(f"DA:{line},{count}" for line, count in sorted(lines.items()))]
        records += [f"BRDA:{line},0,{index},{count}" for index, (line, count) in enumerate(branches)]
        records += [f"LF:{len(lines)}", f"LH:{sum(count > 0 for count in lines.values())}"]
        records += [f"BRF:{len(branches)}", f"BRH:{sum(count > 0 for _, count in branches)}", "end_of_record"]
    return "\n".join(records) + "\n"
