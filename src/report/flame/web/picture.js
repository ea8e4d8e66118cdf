// Zoom and search for the SVG picture, which is whole without them. Sizes are those of svg.c.
import { fitLabel } from "./labels.js";
import { isSearchKey, SEARCH_HINT } from "./matcher.js";
import { searchIndex } from "./picture_search.js";

const MARGIN = 10, SPAN = 1180, TEXT_INSET = 4, CHARACTER_WIDTH = 7.25, FIELD_WIDTH = 240;
const SVG = document.documentElement.namespaceURI;
const head = document.getElementById("head"), statusLine = document.getElementById("status");

function append(container, namespace, tag, attributes) {
  const child = container.appendChild(document.createElementNS(namespace, tag));
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  return child;
}

const boxes = [...document.getElementById("boxes").children].map((group) => {
  const [title, rect, text] = group.children;
  const [x, y, width] = ["x", "y", "width"].map((name) => Number(rect.getAttribute(name)));
  const [index, lastPart] = group.dataset.name.split(" ").map(Number);
  const label = title.textContent.split("\n")[0];
  return { group, rect, text, x, y, width, label, index, lastPart };
});

function zoom(zoomed) {
  const scale = SPAN / zoomed.width;
  for (const box of boxes) {
    const left = Math.max(box.x, zoomed.x);
    const overlap = Math.min(box.x + box.width, zoomed.x + zoomed.width) - left;
    box.group.style.display = overlap > 0.01 ? "" : "none";
    const x = MARGIN + (left - zoomed.x) * scale, width = Math.max(overlap * scale, 0);
    const room = Math.floor((width - TEXT_INSET) / CHARACTER_WIDTH);
    box.rect.setAttribute("x", x);
    box.rect.setAttribute("width", width);
    if (room >= 3) box.text ??= append(box.group, SVG, "text", { y: box.y + 13 });
    if (!box.text) continue;
    box.text.setAttribute("x", x + TEXT_INSET);
    box.text.textContent = room < 3 ? "" : fitLabel(box.label, box.lastPart, room);
  }
}

const holder = append(head, SVG, "foreignObject", { y: 6, width: FIELD_WIDTH, height: 26 });
const field = append(holder, "http://www.w3.org/1999/xhtml", "input", {
  id: "search", placeholder: SEARCH_HINT, style: "width: 100%; box-sizing: border-box",
});

async function search() {
  const text = field.value;
  const nothing = (summary) => ({ matches: [], summary });
  const { matches, summary } = text
    ? await searchIndex(text).catch((error) => nothing(error.message))
    : nothing("Click to zoom, Esc to zoom out, / to search.");
  if (text !== field.value) return;
  for (const box of boxes) box.group.classList.toggle("found", Boolean(matches[box.index]));
  statusLine.textContent = summary;
}

// The title and the search stay in sight, wherever the picture is scrolled to.
function pinHead() {
  head.setAttribute("transform", `translate(${scrollX} ${scrollY})`);
  holder.setAttribute("x", Math.min(MARGIN + SPAN, innerWidth - 2 * MARGIN) - FIELD_WIDTH);
}

for (const box of boxes) box.group.onclick = () => zoom(box);
field.oninput = search;
addEventListener("scroll", pinHead);
addEventListener("resize", pinHead);
addEventListener("keydown", (event) => {
  if (event.target === field) {
    if (event.key !== "Escape") return;
    field.value = "";
    field.blur();
    search();
  } else if (event.key === "Escape") {
    zoom(boxes[0]);
  } else if (isSearchKey(event)) {
    event.preventDefault();
    field.focus({ preventScroll: true });
  }
});
search();
scrollTo(0, boxes[0].y + 60 - innerHeight);
pinHead();
