"""Excel workbooks, with charts that Excel itself draws and that can be edited."""

import io
import math
from collections.abc import Sequence
from typing import Any

import xlsxwriter

from sparring.api.history import MEASURES
from sparring.reports.curves import MEASURE_TITLES, Line
from sparring.reports.figures import PALETTE
from sparring.reports.tables import Table

Chart = tuple[str, str, Sequence[Line]]
"""A title, the measure to show and the lines."""


def make_workbook(tables: Sequence[Table], charts: Sequence[Chart]) -> bytes:
    file = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False}  # so that text stays text
    options |= {"nan_inf_to_errors": True, "in_memory": True}
    with xlsxwriter.Workbook(file, options) as book:
        bold = book.add_format({"bold": True})
        chart_sheet: Any = charts and book.add_worksheet("Charts")
        for table in tables:
            _add_table(book.add_worksheet(table.title), table, bold)
        data, column = charts and book.add_worksheet("Chart data"), 0
        for index, (title, measure, lines) in enumerate(charts):
            if len(lines[0].x):
                chart = _add_chart(book, data, column, (title, measure, lines), bold)
                chart_sheet.insert_chart(
                    index // 2 * 20, index % 2 * 11, chart, {"x_offset": 8, "y_offset": 8}
                )
                column += 2 * len(lines) + 1
    return file.getvalue()


def _add_table(sheet: Any, table: Table, bold: Any) -> None:
    for number, row in enumerate([table.columns, *table.rows]):
        for column, value in enumerate(row):
            if isinstance(value, int | float):
                sheet.write(number, column, value)
            elif value is not None:
                sheet.write_string(number, column, str(value), None if number else bold)
    sheet.freeze_panes(1, 0)
    sheet.autofit()


def _add_chart(book: Any, data: Any, first: int, content: Chart, bold: Any) -> Any:
    title, measure, lines = content
    last = len(lines[0].x) + 1
    data.write_string(0, first, title, bold)
    chart = book.add_chart({"type": "scatter", "subtype": "straight"})
    for index, line in enumerate(lines):
        column = first + 1 + 2 * index
        data.write_column(1, column - 1, [line.unit.lower(), *line.x.tolist()])
        data.write_string(1, column, line.label)
        means = line.means[:, MEASURES.index(measure)].tolist()
        data.write_column(2, column, [None if math.isnan(mean) else mean for mean in means])
        chart.add_series(
            {
                "name": [data.name, 1, column],
                "categories": [data.name, 2, column - 1, last, column - 1],
                "values": [data.name, 2, column, last, column],
                "line": {"color": PALETTE[index], "width": 1.75},
            }
        )
    chart.set_title({"name": [data.name, 0, first], "name_font": {"size": 12}})
    x_max = int(max(line.x[-1] for line in lines))
    chart.set_x_axis({"name": lines[0].unit, "min": 0, "max": x_max, "label_position": "low"})
    gridlines = {"visible": True, "line": {"color": "#DDDDDD"}}
    chart.set_y_axis({"name": MEASURE_TITLES[measure], "major_gridlines": gridlines})
    chart.set_legend({"position": "bottom" if len(lines) > 1 else "none"})
    chart.set_size({"width": 680, "height": 380})
    return chart
