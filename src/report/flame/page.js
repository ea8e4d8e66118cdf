// Draws a view on a canvas the size of the window, and handles the pointer and the keys. Names from
// the recording reach the page only through textContent and fillText.
const ROW_HEIGHT = 19, LEAST_WIDTH = 0.5, SLICE_WIDTH = 16, TEXT_INSET = 4;
const FONT = "12px ui-monospace, monospace";
const element = (id) => document.getElementById(id);
const canvas = document.querySelector("canvas"), scroller = element("scroller");
const settings = { inverted: data.inverted, byLine: data.byLine, side: 0 };
let view, focus, rows, found = null, hovered = null;

const boxFrame = (box) => frames[box.places[0][0]];
const percent = (share) => `${(100 * share).toFixed(2)}%`;
const count = (number) => Math.round(number).toLocaleString("en-US");

function periodText(period) {
  if (data.unit !== "nanoseconds") return `${count(period)} ${data.unit}`;
  const [size, name] =
    [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([at]) => period >= at) ?? [1, "ns"];
  return `${(period / size).toFixed(2)} ${name}`;
}

// Neighbours that are too narrow to draw become a slice of their parent, which can be zoomed into.
function placeChildren(box, x, scale, row) {
  const widthOf = (part) => part.total[2 * settings.side + 1] * scale;
  let slice = null;
  const add = (part) => {
    if (widthOf(part) >= LEAST_WIDTH) row.push({ box: part, x, width: widthOf(part) });
    x += widthOf(part);
  };
  for (const child of box.children) {
    const isNarrow = widthOf(child) < LEAST_WIDTH;
    if (slice && (!isNarrow || widthOf(slice) > SLICE_WIDTH)) {
      add(slice);
      slice = null;
    }
    if (isNarrow) {
      slice ??= { ...box, isSlice: true, total: [0, 0, 0, 0], children: [] };
      slice.children.push(child);
      addCost(slice.total, child.total, 0);
    } else {
      add(child);
    }
  }
  if (slice) add(slice);
}

// Fills `rows`, from the root's on, with the boxes that can be seen.
function place() {
  const width = element("sheet").clientWidth, scale = width / focus.total[2 * settings.side + 1];
  rows = [];
  for (let box = focus.parent; box; box = box.parent) rows[box.depth] = [{ box, x: 0, width }];
  for (let row = [{ box: { ...focus, isSlice: false }, x: 0, width }]; row.length; ) {
    const next = [];
    for (const { box, x } of row.filter((placed) => !placed.box.isSlice)) {
      view.open(box);
      placeChildren(box, x, scale, next);
    }
    rows.push(row);
    row = next;
  }
  canvas.style.height = "0";
  element("sheet").style.height = `${rows.length * ROW_HEIGHT}px`;
}

// Also turns a row's position from the top back into its depth.
const rowPosition = (depth) => (settings.inverted ? depth : rows.length - 1 - depth);

function boxColor(box) {
  if (box.isSlice) return "#8c95a355";
  if (found && box.places.some(([frame]) => found[frame])) return "#c993f5";
  return "#" + boxFrame(box).color.toString(16).padStart(6, "0");
}

// Qualified names start alike, so they lose their start before their last part is cut.
function fitLabel(label, name, room) {
  if (label.length <= room) return label;
  let lastPart = 0, depth = 0;
  for (const match of name.matchAll(/[<([{]|(?<!-)>|[)\]}]|(?:::|[./])(?=[A-Za-z_~])/g)) {
    if ("<([{".includes(match[0])) depth++;
    else if (">)]}".includes(match[0])) depth--;
    else if (!depth) lastPart = match.index + match[0].length;
  }
  const start = Math.min(lastPart, label.length - room + 1);
  const rest = start > 1 ? "…" + label.slice(start) : label;
  return rest.length > room ? rest.slice(0, room - 1) + "…" : rest;
}

function drawBox(context, { box, x, width }, y, characterWidth) {
  context.globalAlpha = box.depth < focus.depth ? 0.55 : 1;
  context.fillStyle = boxColor(box);
  context.beginPath();
  context.roundRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1, width > 6 ? 2 : 0);
  context.fill();
  if (box === hovered) context.stroke();
  const room = Math.floor((width - TEXT_INSET - 2) / characterWidth);
  if (room < 3) return;
  const label = fitLabel(frameLabel(boxFrame(box), settings.byLine), boxFrame(box).name, room);
  context.globalAlpha = 1;
  context.fillStyle = "#1d2129";
  context.font = boxFrame(box).isInlined ? `italic ${FONT}` : FONT;
  context.fillText(label, x + TEXT_INSET, y + 13, width - TEXT_INSET);
}

function draw() {
  const width = element("sheet").clientWidth, height = scroller.clientHeight;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = FONT;
  context.strokeStyle = getComputedStyle(document.body).color;
  const characterWidth = context.measureText("m").width;
  rows.forEach((row, depth) => {
    const y = rowPosition(depth) * ROW_HEIGHT - scroller.scrollTop;
    if (y > -ROW_HEIGHT && y < height)
      for (const placed of row) drawBox(context, placed, y, characterWidth);
  });
}

function zoom(box) {
  focus = box;
  view.open(focus);
  hovered = null;
  element("tooltip").hidden = true;
  place();
  // Two rows of callers stay in sight.
  const edge = rowPosition(Math.max(box.depth - 2, 0)) * ROW_HEIGHT;
  scroller.scrollTop = settings.inverted ? edge : edge + ROW_HEIGHT - scroller.clientHeight;
  draw();
}

function boxAt(event) {
  const { left, top } = element("sheet").getBoundingClientRect(), x = event.clientX - left;
  const row = rows[rowPosition(Math.floor((event.clientY - top) / ROW_HEIGHT))];
  return row?.find((placed) => x >= placed.x && x < placed.x + placed.width)?.box ?? null;
}

function costText(cost, side) {
  const runs = compares ? data.profileCounts[side] : 1;
  const period = periodText(cost[2 * side + 1] / runs) + (runs > 1 ? " a profile" : "");
  return `${percent(view.share(cost, side))} · ${period} · ${count(cost[2 * side])} samples`;
}

// The tooltip's lines, as [class, text].
function describe(box) {
  const MAX_PLACES = 4, frame = boxFrame(box);
  const name = box.isSlice ? `${box.children.length} narrow boxes` : frame.name;
  const lines = [["name", name], ["", `Total ${costText(box.total, 0)}`]];
  if (box.isSlice) return lines;
  if (compares) lines.push(["", `Base ${costText(box.total, 1)}`]);
  else if (box.self[0]) lines.push(["", `Self ${costText(box.self, 0)}`]);
  if (frame.change) lines.push(["", data.changes[frame.change].summary]);
  if (frame.dso) lines.push(["faint", frame.dso + (frame.isKernel ? " (kernel)" : "")]);
  const places = box.places.filter(([index]) => frames[index].file);
  for (const [index, period] of places.slice(0, MAX_PLACES)) {
    const { file, line, isInlined } = frames[index];
    const part = places.length > 1 ? ` · ${percent(period / box.total[1] || 0)} of the box` : "";
    const where = line ? `${file}:${line}` : file;
    lines.push(["faint", `${where}${isInlined ? " (inlined)" : ""}${part}`]);
  }
  if (places.length > MAX_PLACES) lines.push(["faint", `and ${places.length - MAX_PLACES} more`]);
  return lines;
}

function hover(box, event) {
  const tooltip = element("tooltip");
  tooltip.hidden = !box;
  if (box !== hovered) {
    hovered = box;
    tooltip.replaceChildren(...(box ? describe(box) : []).map(([className, textContent]) =>
      Object.assign(document.createElement("p"), { className, textContent })));
    draw();
  }
  const below = event.clientY + 18, above = event.clientY - 10 - tooltip.offsetHeight;
  const left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8);
  tooltip.style.left = `${Math.max(left, 0)}px`;
  const fitsBelow = below + tooltip.offsetHeight < innerHeight;
  tooltip.style.top = `${fitsBelow ? below : Math.max(above, 0)}px`;
}

function search() {
  const text = element("search").value, pattern = /^\/(.+)\/$/.exec(text);
  let status = "Click to zoom, Esc to zoom out, / to search.";
  found = null;
  try {
    const expression = pattern && new RegExp(pattern[1]), lower = text.toLowerCase();
    const matches = (label) =>
      pattern ? expression.test(label) : label.toLowerCase().includes(lower);
    if (text) {
      found = Uint8Array.from(frames, (frame) => matches(frameLabel(frame, settings.byLine)));
      const period = periodUnder(found, settings.side);
      status = `Matched ${percent(period / tree.total[2 * settings.side + 1] || 0)}`;
    }
  } catch (error) {
    status = error.message;
  }
  element("status").textContent = status;
}

function show() {
  for (const [name, value] of Object.entries(settings))
    [...element(name).children].forEach((button, index) => {
      button.setAttribute("aria-pressed", index === value);
      button.onclick = () => {
        settings[name] = index;
        show();
      };
    });
  view = new View(settings.inverted, settings.byLine);
  search();
  zoom(view.root);
}

document.title = element("title").textContent = data.title;
element("subtitle").textContent = data.subtitle;
element("side").hidden = element("changes").hidden = !compares;
element("kinds").hidden = compares;
canvas.onmousemove = (event) => hover(boxAt(event), event);
canvas.onmouseleave = (event) => hover(null, event);
canvas.onclick = (event) => zoom(boxAt(event) ?? focus);
scroller.onscroll = draw;
element("search").oninput = () => {
  search();
  draw();
};
addEventListener("resize", () => zoom(focus));
addEventListener("keydown", (event) => {
  if (event.target === element("search")) {
    if (event.key === "Escape") event.target.blur();
  } else if (event.key === "Escape") {
    zoom(view.root);
  } else if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    element("search").select();
  }
});
show();
