// A kernel's source, with what the label says of each line under that line.

const KEYWORDS = "__global__|__device__|__shared__|__constant__|__syncthreads|for|while|if|else|" +
  "return|template|const|constexpr|extern|struct|class|def|import";
const SYNTAX = new RegExp(`(//.*)|("[^"]*")|\\b(${KEYWORDS})\\b`, "g");

function highlighted(text) {
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(SYNTAX)) {
    const kind = match[1] ? "comment" : match[2] ? "string" : "keyword";
    parts.push(text.slice(done, match.index), element(`span.${kind}`, {}, match[0]));
    done = match.index + match[0].length;
  }
  return [parts, text.slice(done)];
}

/** `kind` is "", ".blamed", ".removed" or ".added". */
function codeLine(kind, lineNumber, text) {
  const tag = { ".removed": "del", ".added": "ins" }[kind] ?? "code";
  return element(`div.line${kind}`, {},
    element("span.gutter", { "data-number": lineNumber }), element(tag, {}, highlighted(text)));
}

/** The old lines that a unified diff removes, and the lines that it adds after each old line. */
function changesOf(diff) {
  const removed = new Set(), added = new Map();
  let last = null;
  for (const line of diff.split("\n")) {
    const hunk = /^@@ -(\d+)(,0 )?/.exec(line);
    if (hunk) last = Number(hunk[1]) - (hunk[2] ? 0 : 1);
    else if (last === null) continue;
    else if (line[0] === "+") added.set(last, [...(added.get(last) ?? []), line.slice(1)]);
    else if (line[0] === "-") removed.add(++last);
    else if (line[0] === " ") ++last;
  }
  return { removed, added };
}

/** The lines that a fix touches, before and after it. Its columns count bytes. */
function fixLines(fix, lines) {
  const bytes = (line) => new TextEncoder().encode(lines[line - 1] ?? "");
  const offset = (line, column) => new TextDecoder().decode(bytes(line).slice(0, column - 1)).length;
  const hunks = [];
  for (const edit of [...fix.edits].sort((a, b) => a.line - b.line || a.column - b.column)) {
    if (!(edit.line <= hunks.at(-1)?.last)) hunks.push({ first: edit.line, edits: [] });
    hunks.at(-1).last = edit.end_line;
    hunks.at(-1).edits.unshift(edit);
  }
  return hunks.map(({ first, last, edits }) => {
    const before = lines.slice(first - 1, last);
    const at = (line, column) =>
      before.slice(0, line - first).reduce((sum, text) => sum + text.length + 1, offset(line, column));
    let text = before.join("\n");
    for (const edit of edits)
      text = text.slice(0, at(edit.line, edit.column)) + edit.text +
             text.slice(at(edit.end_line, edit.end_column));
    const after = text.split("\n");
    return [
      before.map((old, row) => !after.includes(old) && codeLine(".removed", first + row, old)),
      after.map((now) => codeLine(before.includes(now) ? "" : ".added", "", now)),
    ];
  });
}

function remark(severity, title, message, ...more) {
  return element("div.remark", { "data-severity": severity },
    element("strong", {}, title), message && element("p", {}, message), more);
}

function findingRemark(finding, lines) {
  const witness = Object.entries(finding.witness ?? {}).map(([name, value]) =>
    element("span.fact", {}, `${name} ${Array.isArray(value) ? `(${value.join(", ")})` : value}`));
  return remark(finding.severity, `${finding.severity} · ${finding.rule} · ${finding.cause}`,
    finding.message,
    witness.length > 0 && element("p", {}, "Witness: ", witness),
    finding.fix?.edits && element("details", {},
      element("summary", {}, `Suggested fix: ${finding.fix.message}`), fixLines(finding.fix, lines)));
}

/** The root cause and the others, each where it adds to what a finding or a witness says there. */
function causeRemarks(label) {
  const told = [...(label.findings ?? []), ...(label.witnesses ?? [])];
  const isNew = (bug) => bug.line && !told.some((one) => one.line === bug.line && one.cause === bug.cause);
  const view = (title, bug, message) => [bug.line, remark("error", title, message,
    bug.step && element("p", {}, `Reference's step: ${bug.step}`),
    bug.element && element("p", {}, `Wrong element: ${elementText(bug.element)}`))];
  return [
    ...(label.line && (label.step || label.element)
      ? [view(`root cause · ${label.root_cause} · ${label.evidence}`, label, "")] : []),
    ...(label.other_causes ?? []).filter((bug) => bug.step || bug.element || isNew(bug))
      .map((bug) => view(`also · ${bug.cause} · ${bug.evidence}`, bug, bug.message)),
  ];
}

/** A cause often has the related lines of its finding, which are shown once. */
function relatedRemarks(label) {
  const notes = new Map([label, ...(label.other_causes ?? []), ...(label.findings ?? [])].flatMap(
    (bug) => (bug.related ?? []).map(({ line, note }) => [
      `${bug.line} ${line} ${note}`,
      [line, remark("note", bug.line ? `note on line ${bug.line}` : "note", note)],
    ])));
  return [...notes.values()];
}

/** [line, element] for all that the label says. */
function remarksOf(label, lines) {
  return [
    ...causeRemarks(label),
    ...(label.diagnostics ?? []).map((one) => [
      one.file ? null : one.line,
      remark(one.severity, `${one.severity} · ${one.stage}${one.file ? ` · ${one.file}` : ""}`,
        one.message),
    ]),
    ...(label.findings ?? []).map((one) => [one.line, findingRemark(one, lines)]),
    ...(label.witnesses ?? []).map((one) => [
      one.line,
      remark("error", `seen in the run · ${one.tool} · ${one.cause}`,
        one.message + (one.other_line ? ` (with line ${one.other_line})` : "")),
    ]),
    ...relatedRemarks(label),
  ];
}

function sourceView(source, label) {
  const lines = source.replace(/\n$/, "").split("\n");
  const { removed, added } = changesOf(label.patch?.diff ?? "");
  const remarks = new Map();
  for (const [line, node] of remarksOf(label, lines)) {
    const place = line >= 1 ? Math.min(line, lines.length) : 0;
    remarks.set(place, [...(remarks.get(place) ?? []), node]);
  }
  const below = (line) => [
    added.get(line)?.map((text) => codeLine(".added", "", text)),
    remarks.get(line),
  ];
  const kindOf = (line) => (removed.has(line) ? ".removed" : line === label.line ? ".blamed" : "");
  return element("div.source", {},
    below(0),
    lines.map((text, at) => [codeLine(kindOf(at + 1), at + 1, text), below(at + 1)]));
}
