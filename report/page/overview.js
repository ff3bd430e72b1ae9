// The report's tables as charts. Each is a real table, and each count is a link to its kernels.

const FIRST_ROWS = 12;

function linkTo(cell, selector, attributes, ...children) {
  return cell.filter && cell.count > 0
    ? element(`a${selector}`, { href: kernelsAddress(cell.filter), ...attributes }, children)
    : element(`span${selector}`, {}, children);
}

function nameCell(row) {
  return element("th", { scope: "row" },
    linkTo(row, ".name", {}, row.name),
    row.note && element("small", {}, row.note));
}

const totalCells = (row) => [
  element("td.number", {}, number(row.count)),
  element("td.number.quiet", {}, percent(row.share)),
];

const heading = (text, selector = "") => element(`th${selector}`, { scope: "col" }, text);
const totalHeadings = () => [heading("Kernels", ".number"), heading("Share", ".number")];

function legend(columns) {
  return columns.map((column) =>
    element("span.key", {}, element("i.swatch", { "data-series": column }), column));
}

function ranking(table) {
  const most = table.rows.reduce((count, row) => Math.max(count, row.count), 1);
  const segment = (cell, series, row) => {
    const words = `${row.name}${series ? `, ${series}` : ""}: ${number(cell.count)}`;
    return cell.count > 0 && linkTo(cell, ".swatch", {
      "data-series": series ?? row.name,
      style: `width: ${(100 * cell.count) / most}%`,
      title: words,
      "aria-label": words,
      tabindex: series ? null : "-1",
    });
  };
  return {
    headings: [
      heading(table.heading),
      heading(table.columns.length ? legend(table.columns) : element("span.unseen", {}, "Chart")),
      totalHeadings(),
    ],
    cells: (row) => [
      element("td.chart", {}, element("div.bar", {},
        row.cells ? table.columns.map((column) => segment(row.cells[column], column, row))
                  : segment(row, null, row))),
      totalCells(row),
    ],
  };
}

function matrix(table) {
  const heat = (row, column) => {
    const cell = row.cells[column];
    const words = `${row.name}, ${column}: ${number(cell.count)}, ${percent(cell.share)} of the row`;
    return element("td.heat", { style: `--heat: ${Math.sqrt(cell.share)}` },
      linkTo(cell, "", { title: words }, cell.count ? number(cell.count) : "·"));
  };
  return {
    headings: [
      heading(table.heading),
      totalHeadings(),
      table.columns.map((column) => heading(column.replaceAll("_", " "), ".heat")),
    ],
    cells: (row) => [totalCells(row), table.columns.map((column) => heat(row, column))],
  };
}

/** How an effect is worded, and where it lies on an axis whose middle means "no difference". */
const EFFECTS = {
  difference: {
    title: "B − A, in points",
    words: (value) => (value > 0 ? "+" : "") + (100 * value).toFixed(1),
    place: (value) => value,
  },
  odds_ratio: { title: "Odds ratio", words: (value) => value.toFixed(2), place: Math.log },
};

function contrast(table) {
  const { title, words, place } = EFFECTS[table.shape];
  const reach = table.rows.reduce(
    (most, row) => Math.max(most, row.effect ? 1.5 * Math.abs(place(row.effect.value)) : 0), 0.1);
  const along = (value) => 50 + 50 * Math.max(-1, Math.min(1, place(value) / reach));

  const side = (cell) => element("td.number", {}, cell.of === 0 ? "–" : [
    linkTo(cell, "", {}, percent(cell.share)),
    element("small", {},
      `${number(cell.count)} of ${number(cell.of)} · ${cell.interval.map(percent).join(" to ")}`),
  ]);
  const effect = ({ value, interval: [low, high] }) => {
    const clear = place(low) > 0 || place(high) < 0 ? ".clear" : "";
    return [
      element("td.chart", {}, element(`div.axis${clear}`, { "aria-hidden": "true" },
        element("i", { style: `left: ${along(low)}%; right: ${100 - along(high)}%` }),
        element("b", { style: `left: ${along(value)}%` }))),
      element(`td.number${clear}`, {},
        words(value), element("small", {}, `${words(low)} to ${words(high)}`)),
    ];
  };
  return {
    headings: [
      heading(table.heading),
      table.columns.map((column) => heading(column, ".number")),
      element("th.number", { scope: "col", colspan: 2 }, title),
    ],
    cells: (row) => [
      table.columns.map((column) => side(row.cells[column])),
      row.effect ? effect(row.effect) : element("td.number.quiet", { colspan: 2 }, "too few to say"),
    ],
  };
}

function figures(table) {
  return element("section.figures", { "aria-label": table.title },
    table.rows.map((row) => linkTo(row, ".figure", {},
      element("span", {}, row.name),
      element("strong", {}, number(row.count)),
      element("small", {}, row.of > 0 && `${percent(row.share)} ${row.note}`))));
}

function card(id, table) {
  const { headings, cells } = ({ ranking, matrix }[table.shape] ?? contrast)(table);
  const draw = (rows) => rows.map((row) => element("tr", {}, nameCell(row), cells(row)));
  const body = element("tbody", {}, draw(table.rows.slice(0, FIRST_ROWS)));
  const toggle = (event) => {
    const open = body.children.length === FIRST_ROWS;
    fill(body, draw(open ? table.rows : table.rows.slice(0, FIRST_ROWS)));
    event.target.textContent = open ? "Show fewer" : `Show all ${number(table.rows.length)}`;
    event.target.setAttribute("aria-expanded", open);
  };
  return element(`section.card.${table.shape}`, { "data-table": id },
    element("h2", { id: `title-${id}` }, table.title),
    element("p.quiet", {}, table.note),
    element("div.scroll", {}, element("table", { "aria-labelledby": `title-${id}` },
      element("thead", {}, element("tr", {}, headings)), body)),
    table.rows.length > FIRST_ROWS && element("button", { click: toggle, "aria-expanded": "false" },
      `Show all ${number(table.rows.length)}`));
}

function drawOverview(report) {
  const subject = report.compared_with
    ? `A: ${report.name}  ·  B: ${report.compared_with}`
    : report.name;
  byId("subject").textContent = subject;
  document.title = `cutriage: ${subject}`;
  const parts = Object.entries(report.tables).map(([id, table]) =>
    table.shape === "figures" ? figures(table) : card(id, table));
  if (!report.tables.outcomes)
    parts.splice(1, 0, element("p.card", {}, "No kernel has a current label. Run cutriage triage."));
  fill(byId("overview"), parts);
}
