// Search as you type, in the box at the top and on its own page, and an exact search that goes on by itself.

import { Refusal, fetchPage, morph } from "./dom.js";

const TYPING_PAUSE_MS = 120;
const AWAY = "The server does not answer. Try again in a moment.";

// Only the latest words are answered.
function whenTyped(form, answer) {
  let timer, asking;
  const cancel = () => {
    clearTimeout(timer);
    asking?.abort();
  };
  form.addEventListener("submit", cancel);
  form.elements.q.addEventListener("input", () => {
    cancel();
    asking = new AbortController();
    timer = setTimeout(answer, TYPING_PAUSE_MS, new URLSearchParams(new FormData(form)), asking.signal);
  });
}

function notice(text) {
  return Object.assign(document.createElement("p"), { className: "notice", role: "alert", textContent: text });
}

function suggest(form) {
  const box = form.elements.q;
  const list = form.querySelector(".suggestions");
  whenTyped(form, async (query, signal) => {
    try {
      const page = query.has("q") && (await fetchPage(`${form.dataset.suggest}?${query}`, signal));
      list.replaceChildren(...(page ? page.querySelector(".suggestions").children : []));
    } catch (error) {
      if (signal.aborted) return;
      list.replaceChildren(notice(error instanceof Refusal ? error.message : AWAY));
    }
    list.hidden = !list.children.length || !form.contains(document.activeElement);
  });
  form.addEventListener("keydown", (event) => {
    const stops = [box, ...(list.hidden ? [] : list.querySelectorAll("a"))];
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) stops.at((stops.indexOf(event.target) + by) % stops.length).focus();
    else if (event.key === "Escape" && !list.hidden) (box.focus(), (list.hidden = true));
    else return;
    event.preventDefault();
  });
  // Safari gives a clicked link no focus, and the list would close before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  form.addEventListener("focusout", ({ relatedTarget }) => (list.hidden ||= !form.contains(relatedTarget)));
}

function searchAsTyped(form) {
  whenTyped(form, async (query, signal) => {
    const address = `${form.action}${query.size ? "?" : ""}${query}`;
    const page = await fetchPage(address, signal).catch((error) => error.page);
    if (signal.aborted) return;
    history.replaceState(null, "", address);
    if (page?.querySelector("#results")) {
      morph(document.querySelector("main"), page.querySelector("main"));
      document.title = page.title;
    } else {
      document.querySelector("#results").replaceChildren(notice(page?.querySelector("main p")?.textContent ?? AWAY));
    }
  });
}

function keepScanning(scan) {
  const hits = document.querySelector("#hits");
  let running;

  async function run(most) {
    const { signal } = (running = new AbortController());
    const deadline = Date.now() + 1000 * scan.dataset.budget;
    const next = () => scan.querySelector("a");
    try {
      while (next() && hits.children.length < most && Date.now() < deadline) {
        next().textContent = "Stop";
        const page = await fetchPage(next().href, signal);
        hits.append(...page.querySelector("#hits").children);
        document.querySelector("#unread").append(...page.querySelector("#unread").children);
        morph(scan, page.querySelector("#scan"));
      }
    } catch (error) {
      if (!signal.aborted) scan.after(notice(error instanceof Refusal ? error.message : AWAY));
    }
    running = null;
    if (next()) next().textContent = "Keep scanning";
    document.querySelector("#nothing").hidden = Boolean(next() || hits.children.length);
  }

  scan.addEventListener("click", (event) => {
    if (!event.target.closest("a")) return;
    event.preventDefault();
    if (running) running.abort();
    else run(hits.children.length + Number(scan.dataset.most));
  });
  run(Number(scan.dataset.most));
}

document.querySelectorAll("[data-suggest]").forEach(suggest);
document.querySelectorAll("[data-as-you-type]").forEach(searchAsTyped);
document.querySelectorAll("#scan").forEach(keepScanning);
