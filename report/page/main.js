// Shows the view that the address names.

const wholePage = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
let kernelList = null;
let overviewScroll = 0;

async function route() {
  const [view, query] = location.hash.split(/\?(.*)/s);
  const listing = view === "#kernels";
  if (!byId("overview").hidden) overviewScroll = scrollY;
  const switching = byId("overview").hidden !== listing;
  byId("overview").hidden = listing;
  byId("kernels").hidden = !listing;
  byId("to-overview").setAttribute("aria-current", !listing && "page");
  byId("to-kernels").setAttribute("aria-current", listing && "page");
  if (switching) scrollTo(0, listing ? 0 : overviewScroll);
  if (!listing) return;

  await wholePage;
  kernelList ??= new KernelList(new Corpus());
  await kernelList.show(new URLSearchParams(query));
}

history.scrollRestoration = "manual";
drawOverview(JSON.parse(byId("report-data").textContent));
addEventListener("hashchange", route);
route();
