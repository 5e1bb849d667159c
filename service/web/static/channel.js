// Keeps a channel's log current. It opens at its end, and stays there unless the reader has scrolled away.

import { follow } from "./changes.js";
import { fetchPage, morph } from "./dom.js";

const NEAR_PX = 80;
const SPARE = 50;
const page = document.documentElement;
const toEnd = () => scrollTo({ top: page.scrollHeight, behavior: "instant" });
const isAtEnd = () => page.scrollHeight - innerHeight - scrollY < NEAR_PX;

async function renew() {
  const chat = document.querySelector("#chat");
  const address = new URL(location);
  // New entries push old ones out of the tail. Those are asked for again, as they may be erased by now.
  const keeps = !isAtEnd();
  const wanted = Math.min(chat.querySelectorAll(".said").length + SPARE, chat.dataset.most);
  if (keeps) address.searchParams.set("last", wanted);
  const fresh = (await fetchPage(address)).querySelector("#chat");
  const wasAtEnd = isAtEnd();
  if (!keeps && !wasAtEnd) return renew();
  if (keeps) beginAsBefore(fresh);
  morph(chat, fresh);
  if (wasAtEnd) toEnd();
}

// So that what is being read does not move.
function beginAsBefore(fresh) {
  const earlier = document.querySelector("#earlier");
  const items = [...fresh.querySelectorAll("#log > li")];
  const known = items.findIndex((item) => document.getElementById(item.id));
  const bylineOf = (item) => (document.getElementById(item.id) ?? item).querySelector(".byline");
  const start = items.slice(0, known + 1).findLastIndex((item) => !item.matches(".in-thread") && bylineOf(item));
  if (!earlier || start < 0) return;
  // It may share its header with one that is left out.
  if (!items[start].matches(".headed")) items[start].prepend(bylineOf(items[start]).cloneNode(true));
  items[start].classList.add("headed");
  const rule = items.slice(0, start).findLast((item) => item.matches(".rule"));
  for (const item of items.slice(0, start)) if (item !== rule) item.remove();
  fresh.querySelector("#earlier")?.remove();
  fresh.querySelector("#log").before(earlier.cloneNode(true));
}

if (!location.hash) toEnd();
follow(renew, { pause: 1000 });
