// The list of kernels. Its whole state is in the address, so Back and bookmarks work.

const PAGE_SIZE = 100;
const MENUS = ["side", "outcome", "cause", "evidence", "recorded", "level", "operator", "task",
               "construct", "concern"];
/** The parameters of the address that are no facets. */
const SETTINGS = ["q", "deep", "kernel"];

class KernelList {
  constructor(corpus) {
    this.corpus = corpus;
    this.query = new URLSearchParams();
    this.listed = null;  // The query, less the chosen kernel, that the list shows.
    this.searched = null;

    let timer;
    const search = () => {
      const query = this.changed({ q: byId("search").value, deep: byId("deep").checked && "1" });
      location.replace(kernelsAddress(query));
    };
    byId("search").addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(search, 200);
    });
    byId("deep").addEventListener("change", search);
    byId("filters").addEventListener("submit", (event) => event.preventDefault());
  }

  /** The query with these parameters set, or dropped where they are empty, and no chosen kernel. */
  changed(parameters) {
    const query = new URLSearchParams(this.query);
    query.delete("kernel");
    for (const [name, value] of Object.entries(parameters))
      if (value) query.set(name, value);
      else query.delete(name);
    return query;
  }

  async show(query) {
    this.query = query;
    const key = `${this.changed({})}`;
    if (key !== this.listed) {
      const searched = await this.search(query);
      if (query !== this.query) return;
      const filter = [...query].filter(([name]) => !SETTINGS.includes(name));
      this.found = this.corpus.having(searched, filter);
      this.listed = key;
      this.drawFilters(searched, filter);
      this.drawList();
    }
    await this.drawDetail(query);
  }

  async search(query) {
    const text = query.get("q") ?? "", deep = query.has("deep");
    if (document.activeElement !== byId("search")) byId("search").value = text;
    byId("deep").checked = deep;
    if (this.searched?.text === text && this.searched.deep === deep) return this.searched.kernels;
    this.listed = null;
    byId("found").textContent = "Searching…";
    const kernels = await this.corpus.search(text, deep, () => query !== this.query);
    if (kernels) this.searched = { text, deep, kernels };
    return kernels;
  }

  drawFilters(searched, filter) {
    const menu = (facet) => {
      if (!this.corpus.tags.some(([name]) => name === facet)) return null;
      const others = this.corpus.having(searched, filter.filter(([name]) => name !== facet));
      const chosen = this.query.get(facet);
      const counts = new Map(this.corpus.tally(others, facet));
      if (chosen && !counts.has(chosen)) counts.set(chosen, 0);
      const change = (event) => {
        location.hash = kernelsAddress(this.changed({ [facet]: event.target.value }));
      };
      return element("label", {}, facet, element("select", { id: `menu-${facet}`, change },
        element("option", { value: "" }, "any"),
        [...counts].map(([value, count]) =>
          element("option", { value, selected: value === chosen }, `${value} (${number(count)})`))));
    };
    const focused = document.activeElement.id;
    fill(byId("menus"), MENUS.map(menu));
    if (focused.startsWith("menu-")) byId(focused).focus();

    byId("found").textContent =
      `${number(this.found.length)} of ${number(this.corpus.kernels.length)} kernels`;
    fill(byId("chips"), filter.map(([facet, value]) => element("a.chip", {
      href: kernelsAddress(this.changed({ [facet]: null })),
      "aria-label": `Remove the filter ${facet}: ${value}`,
    }, `${facet}: ${value} ×`)));
  }

  item(kernel) {
    const value = (facet) => this.corpus.values(kernel, facet)[0];
    const address = kernelsAddress(this.changed({ kernel: `${kernel.id}` }));
    return element("li", {}, element("a", { href: address, "data-id": kernel.id, title: kernel.path },
      element("span.name", {}, value("side") && `${value("side")}: `,
        kernel.path.split("/").at(-1), value("task") && element("span.quiet", {}, value("task"))),
      element("span", {},
        value("outcome") ? outcomeBadge(value("outcome")) : element("span.badge", {}, "no label"),
        value("cause") ?? value("suspicion")),
      element("small", {}, kernel.summary)));
  }

  drawList() {
    const list = element("ol", {});
    const extend = () => {
      const shown = list.children.length;
      list.append(...this.found.slice(shown, shown + PAGE_SIZE).map((kernel) => this.item(kernel)));
      more.hidden = list.children.length === this.found.length;
      if (shown > 0) list.children[shown].firstChild.focus();
    };
    const more = element("button", { click: extend }, "Show more");
    extend();
    fill(byId("results"), this.found.length ? [list, more] : element("p", {}, "No kernel matches."));
    byId("results").scrollTop = 0;
  }

  async drawDetail(query) {
    const kernel = this.corpus.kernels[Number(query.get("kernel") ?? NaN)] ?? this.found[0];
    for (const link of byId("results").querySelectorAll("a"))
      link.setAttribute("aria-current", Number(link.dataset.id) === kernel?.id);
    const details = kernel && await this.corpus.details(kernel);
    if (query !== this.query) return;
    fill(byId("detail"), kernel && detailView(this.corpus, kernel, ...details));
    byId("detail").scrollTop = 0;
  }
}
