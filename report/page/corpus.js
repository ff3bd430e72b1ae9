// The kernels that the page holds: an index of paths and tags, and packs of sources and labels.

class Corpus {
  constructor() {
    const index = JSON.parse(byId("index-data").textContent);
    this.meanings = new Map(Object.entries(index.meanings));
    this.tags = index.tags;
    this.kernels = index.kernels.map(([path, summary, tags], id) => ({ id, path, summary, tags }));
    this.packSize = index.packSize;
    this.packs = document.querySelectorAll("script.pack");
  }

  /** The values that a kernel has of a facet. */
  values(kernel, facet) {
    return kernel.tags.filter((id) => this.tags[id][0] === facet).map((id) => this.tags[id][1]);
  }

  /** The kernels that have every [facet, value] of the filter. */
  having(kernels, filter) {
    const ids = filter.map(([facet, value]) =>
      this.tags.findIndex((tag) => tag[0] === facet && tag[1] === value));
    return kernels.filter((kernel) => ids.every((id) => kernel.tags.includes(id)));
  }

  /** [value, count] for each value of the facet among the kernels, the commonest first. */
  tally(kernels, facet) {
    const counts = new Uint32Array(this.tags.length);
    for (const kernel of kernels) for (const id of kernel.tags) ++counts[id];
    return this.tags
      .flatMap(([name, value], id) => (name === facet && counts[id] ? [[value, counts[id]]] : []))
      .sort((left, right) => right[1] - left[1]);
  }

  /** Resolves to the kernels that hold every word, or to null once `isStale` says so. */
  async search(text, deep, isStale) {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length === 0) return this.kernels;
    const tagsWith = words.map((word) =>
      this.tags.map(([, value]) => value.toLowerCase().includes(word)));
    const matches = (kernel, more) => {
      const own = `${kernel.path}\n${kernel.summary}\n${more}`.toLowerCase();
      return words.every((word, at) =>
        own.includes(word) || kernel.tags.some((id) => tagsWith[at][id]));
    };
    if (!deep) return this.kernels.filter((kernel) => matches(kernel, ""));

    const found = [];
    for (let pack = 0; pack < this.packs.length; ++pack) {
      for (const [offset, texts] of (await this.unpack(pack)).entries()) {
        const kernel = this.kernels[pack * this.packSize + offset];
        if (matches(kernel, texts.join("\n"))) found.push(kernel);
      }
      if (isStale()) return null;
    }
    return found;
  }

  /** Resolves to [source, label]; the label is null where there is no current one. */
  async details(kernel) {
    const pack = await this.unpack(Math.floor(kernel.id / this.packSize));
    const [source, label] = pack[kernel.id % this.packSize];
    return [source, label ? JSON.parse(label) : null];
  }

  /** Resolves to [source, the label's JSON] for each kernel of the pack. */
  async unpack(pack) {
    const text = atob(this.packs[pack].textContent);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; ++at) bytes[at] = text.charCodeAt(at);
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    const texts = (await new Response(stream).text()).split("\0");
    return Array.from({ length: texts.length >> 1 }, (_, at) => texts.slice(2 * at, 2 * at + 2));
  }
}
