// Marks the words that a reader searched for.

const pieces = document.body.dataset.words.split('"');
const words = pieces.flatMap((piece, index) => (index % 2 ? [piece.trim()] : piece.split(/\s+/))).filter(Boolean);
const literal = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const pattern = new RegExp(`(${words.map(literal).join("|")})`, "i");

export function markWords(root) {
  if (!words.length) return;
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    if (!pattern.test(text.data) || text.parentElement.closest("mark, .byline, .dotted")) continue;
    const runs = text.data.split(pattern);
    text.replaceWith(
      ...runs.map((run, index) => (index % 2 ? Object.assign(document.createElement("mark"), { textContent: run }) : run)),
    );
  }
}
