// One kernel: its verdict, the experiments behind it, and its source.

/** [name, value] pairs; those with no value are left out. */
function facts(pairs) {
  return element("dl", {}, pairs.filter(([, value]) => value != null && value !== "").map(
    ([name, value]) => [element("dt", {}, name), element("dd", {}, `${value}`)]));
}

function experimentsTable(experiments) {
  return element("table.experiments", {},
    element("thead", {}, element("tr", {}, ["One change", "Outcome", "Detail"].map((t) => heading(t)))),
    element("tbody", {}, experiments.map((one) => element("tr", {},
      element("td", {}, one.change === "none" ? "none (a repeat)" : one.change),
      element("td", {}, outcomeBadge(one.outcome)),
      element("td", {}, one.detail)))));
}

function outcomeBadge(outcome) {
  const tone = outcome.startsWith("passes") ? ".good" : outcome === "not_run" ? "" : ".bad";
  return element(`span.badge${tone}`, {}, outcome);
}

function detailView(corpus, kernel, source, label) {
  const value = (facet) => corpus.values(kernel, facet).join(", ");
  const place = facts([
    ["Set", value("side")],
    ["Task", value("task") + (value("level") && ` (level ${value("level")})`)],
    ["Recorded as", value("recorded")],
    ["Cause means", corpus.meanings.get(label?.root_cause)],
    ["Device", label?.device === "none" ? null : label?.device],
    ["Extent", label?.extent],
    ["Not run because", label?.reason],
    ["Largest difference", label?.max_diff?.toPrecision?.(3) ?? label?.max_diff],
    ["Error pattern", label?.pattern?.description],
    ["Reference's step", label?.step],
    ["Wrong element", label?.element && elementText(label.element)],
    ...(label?.other_causes ?? []).map((other) =>
      [other.line ? `Also, on line ${other.line}` : "Also", `${other.cause} (${other.evidence}): ${other.message}`]),
  ]);
  const title = element("h2", {}, kernel.path);
  if (!label) {
    const why = value("label") === "outdated" ? "It or its task has changed since it was labelled." : "It has no label.";
    return [title, element("p", {}, `${why} Run cutriage triage.`), place, sourceView(source, {})];
  }

  const code = sourceView(source, label);
  const blamed = code.querySelector(`.gutter[data-number="${Number(label.line)}"]`);
  return [
    title,
    element("p", {},
      outcomeBadge(label.outcome),
      label.root_cause && element("span.badge", {}, label.root_cause),
      label.evidence !== "none" && element("span.badge", {}, label.evidence),
      blamed && element("button", { click: () => blamed.scrollIntoView({ block: "center" }) },
        `Go to line ${label.line}`)),
    element("p.summary", {}, label.summary),
    place,
    label.pattern?.map && [element("h3", {}, "Where the wrong values lie"), mapView(label.pattern.map)],
    label.experiments?.length > 0 && [element("h3", {}, "Experiments"), experimentsTable(label.experiments)],
    element("h3", {}, "Source"),
    label.patch && element("p", {},
      `The patch, marked − and + below: ${label.patch.message}. With it: `,
      outcomeBadge(label.patch.outcome)),
    code,
    element("details", {},
      element("summary", {}, "The label as JSON"), element("pre", {}, JSON.stringify(label, null, 2))),
  ];
}
