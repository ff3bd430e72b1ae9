// A label's wrong values: one of them in words, and a map of them all.

/** As `elementText` of report/findings.h words it. JSON holds what is not finite as a string. */
function elementText(wrong) {
  const text = (value, digits) => typeof value === "string" ? value.replace("nan", "NaN")
    : `${Number.isSafeInteger(value) ? value : Number(value.toPrecision(digits))}`;
  let digits = 5;
  while (digits < 17 && text(wrong.got, digits) === text(wrong.expected, digits)) ++digits;
  const which = wrong.index.length === 0 ? wrong.tensor
    : `[${wrong.index.join(", ")}] of ${wrong.tensor} (shape [${wrong.shape.join(", ")}])`;
  return `${which} is ${text(wrong.got, digits)}, and should be ${text(wrong.expected, digits)}`;
}

/** The class and the words for a character of a map. */
function meaningOfCell(mark) {
  if (mark === "0") return ["right", "right"];
  if (mark === "9") return ["wrong", "wrong"];
  if (mark === "~") return ["partly", "right as far as computed"];
  if (mark >= "1" && mark <= "8") return ["mixed", "partly wrong"];
  return ["skipped", "not computed"];
}

function mapCell(mark, title) {
  const [kind] = meaningOfCell(mark);
  const cell = element(`span.cell.${kind}`, { title });
  if (kind === "mixed") cell.style.setProperty("--share", `${45 + 5 * Number(mark)}%`);
  return cell;
}

/** The indexes that band `place` of `count` holds, of a dimension of this size. */
function bandText(place, count, size) {
  const first = Math.floor(place * size / count), end = Math.floor((place + 1) * size / count);
  return end - first === 1 ? `${first}` : `${first}:${end}`;
}

function mapView({ shape, dimensions, rows }) {
  const across = dimensions.at(-1), down = dimensions.at(-2), columns = rows[0]?.length ?? 0;
  const slice = (row, column) => shape.map((size, dim) =>
    dim === across ? bandText(column, columns, size) : dim === down ? bandText(row, rows.length, size) : ":");
  const grid = element("div.cells", { role: "img", "aria-label": "Where the wrong values lie" },
    rows.map((marks, row) => [...marks].map((mark, column) =>
      mapCell(mark, `[${slice(row, column).join(", ")}]: ${meaningOfCell(mark)[1]}`))));
  grid.style.setProperty("--columns", columns);

  const axis = (name, dim) => dim != null && `${name}: dimension ${dim}, from 0 to ${shape[dim] - 1}. `;
  const marks = new Map([...rows.join("")].sort().map((mark) => [meaningOfCell(mark)[1], mark]));
  return element("figure.map", {}, grid, element("figcaption", {},
    element("p", {}, `Shape [${shape.join(", ")}]. `, axis("Down", down), axis("Across", across),
      shape.filter((size) => size > 1).length > 2 && "A cell spans the other dimensions."),
    [...marks].map(([words, mark]) => element("span.key", {}, mapCell(mark), words))));
}
