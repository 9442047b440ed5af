// Keeps a page current while it can change. Every page works without this.

const main = () => document.querySelector("main");
const inUse = () =>
  document.hidden ||
  !getSelection().isCollapsed ||
  main().querySelector(":popover-open, :focus-visible, :active, details[open]:has(summary:focus)");

async function refresh() {
  try {
    if (inUse()) return;
    const reply = await fetch(location.origin + location.pathname + location.search);
    if (!reply.ok) throw new Error(reply.statusText);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const fresh = page.querySelector("main");
    if (!inUse() && !fresh.isEqualNode(main())) {
      main().replaceWith(fresh);
      document.title = page.title;
    }
  } catch {
    document.getElementById("stale").hidden = false;
  } finally {
    schedule();
  }
}

function schedule() {
  const seconds = Number(main().dataset.refresh);
  if (seconds) setTimeout(refresh, seconds * 1000);
}

// A double click must not start two campaigns.
let submitted = false;
addEventListener("submit", (event) => {
  if (submitted) event.preventDefault();
  submitted = true;
});
addEventListener("pageshow", () => (submitted = false));

// A notice is shown once.
if (location.search === "?started=yes") history.replaceState(null, "", "/");
schedule();
