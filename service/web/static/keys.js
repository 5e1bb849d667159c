// The keys that the About page lists.

const ACTIONS = {
  "/": search,
  "?": () => location.assign(`${document.body.dataset.root}about#keys`),
  j: () => move(1),
  k: () => move(-1),
};

addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenu();
  const isTyping = event.target.closest("input, select, textarea");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(ACTIONS, event.key)) return;
  event.preventDefault();
  ACTIONS[event.key]();
});

function search() {
  const box = document.querySelector("input[type=search]");
  if (box?.checkVisibility()) box.focus();
  else if (box) location.assign(box.form.action);
}

function closeMenu() {
  const menu = document.querySelector(".menu[open]");
  menu?.removeAttribute("open");
  menu?.querySelector("summary").focus();
}

// From the focus if that is in view, and else from what the reader is looking at.
function move(by) {
  const stops = [...document.querySelectorAll("[data-stop]")].filter((stop) => stop.checkVisibility());
  const focused = document.activeElement;
  const { top, bottom } = focused.getBoundingClientRect();
  let next;
  if (focused.closest("main") && bottom > 0 && top < innerHeight) {
    const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
    next = stops.filter((stop) => focused.compareDocumentPosition(stop) & side).at(by > 0 ? 0 : -1);
  } else {
    next = stops.find((stop) => stop.getBoundingClientRect().top >= 0);
  }
  next?.focus();
}
