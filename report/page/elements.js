// Making elements and wording numbers. Text enters the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

/** element("a.chip", {href}, "text", child, [more]); null, false and "" are left out. */
function element(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  fill(node, children);
  return node;
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
}

const numberFormat = new Intl.NumberFormat("en");
const number = (count) => numberFormat.format(count);
const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);

/** The address of the list of kernels, for [name, value] pairs. */
const kernelsAddress = (pairs) => `#kernels?${new URLSearchParams(pairs)}`;
