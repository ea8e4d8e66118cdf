// Zoom and search for the SVG picture, which is whole without them. Sizes are those of svg.c.
"use strict";
const MARGIN = 10, SPAN = 1180, TEXT_INSET = 4, CHARACTER_WIDTH = 7.25;
const boxes = [...document.getElementById("boxes").children].map((group) => {
  const [title, rect, text] = group.children;
  const [x, y, width] = ["x", "y", "width"].map((name) => Number(rect.getAttribute(name)));
  return { group, rect, text, x, y, width, label: title.textContent.split("\n")[0] };
});

function zoom(focus) {
  const scale = SPAN / focus.width;
  for (const box of boxes) {
    const left = Math.max(box.x, focus.x);
    const overlap = Math.min(box.x + box.width, focus.x + focus.width) - left;
    box.group.style.display = overlap > 0.01 ? "" : "none";
    const x = MARGIN + (left - focus.x) * scale, width = Math.max(overlap * scale, 0);
    const room = Math.floor((width - TEXT_INSET) / CHARACTER_WIDTH);
    box.rect.setAttribute("x", x);
    box.rect.setAttribute("width", width);
    box.text.setAttribute("x", x + TEXT_INSET);
    box.text.textContent =
      room < 3 ? "" : box.label.length <= room ? box.label : box.label.slice(0, room - 1) + "…";
  }
}

const button = document.getElementById("search");
function search(text) {
  let covered = 0, end = 0;
  for (const box of [...boxes].sort((a, b) => a.x - b.x)) {
    const isFound = text !== "" && box.label.toLowerCase().includes(text.toLowerCase());
    box.group.classList.toggle("found", isFound);
    if (!isFound) continue;
    covered += Math.max(box.x + box.width - Math.max(box.x, end), 0);
    end = Math.max(end, box.x + box.width);
  }
  const share = ((100 * covered) / SPAN).toFixed(1);
  button.textContent = text ? `${text}: ${share}% as drawn` : "Search";
}

for (const box of boxes) box.group.onclick = () => zoom(box);
button.onclick = () => search(prompt("Search for") ?? "");
addEventListener("keydown", (event) => event.key === "Escape" && zoom(boxes[0]));
search("");
if (top === self) boxes[0].rect.scrollIntoView({ block: "center" });
