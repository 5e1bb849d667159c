// Keeps a channel's log current. It opens at its end, and stays there unless the reader has scrolled away.

import { follow } from "./changes.js";
import { fetchPage, morph } from "./dom.js";

const NEAR_PX = 80;
const page = document.documentElement;
const toEnd = () => scrollTo({ top: page.scrollHeight, behavior: "instant" });
const isAtEnd = () => page.scrollHeight - innerHeight - scrollY < NEAR_PX;

async function renew() {
  const fresh = (await fetchPage(location.href)).querySelector("#chat");
  const wasAtEnd = isAtEnd();
  if (!wasAtEnd) keepWhatIsBeingRead(fresh);
  morph(document.querySelector("#chat"), fresh);
  if (wasAtEnd) toEnd();
}

// New entries push old ones out of the tail.
function keepWhatIsBeingRead(fresh) {
  const log = fresh.querySelector("#log");
  const first = document.getElementById(log?.querySelector(".said")?.id);
  if (!first) return;
  const shown = [...first.parentNode.children];
  if (log.firstElementChild.matches(".rule")) log.firstElementChild.remove();
  log.prepend(...shown.slice(0, shown.indexOf(first)).map((item) => item.cloneNode(true)));
}

if (!location.hash) toEnd();
follow(renew, { pause: 1000 });
