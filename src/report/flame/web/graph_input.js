// Moves the graph's cursor by mouse, touch and keyboard, and zooms to its box.
import { copyText } from "./dom.js";
import { canvas, drawGraph, graph, ROW_HEIGHT, rowPosition, scroller, sheet } from "./graph.js";
import { change, isInverted, state } from "./state.js";
import { showTooltip } from "./tooltip.js";
import { pathTo } from "./zoom.js";

let mouse = null; // its last event, while it is over the graph
let pressedWith = "mouse";

function placedAt({ clientX, clientY }) {
  const bounds = sheet.getBoundingClientRect(), x = clientX - bounds.left;
  const row = graph.rows[rowPosition(Math.floor((clientY - bounds.top) / ROW_HEIGHT))];
  return row?.find((placed) => x >= placed.x && x < placed.x + placed.width) ?? null;
}

// Call this when the graph has moved or changed, so that the tooltip tells of what is there now.
export function refreshCursor() {
  if (mouse) graph.cursor = placedAt(mouse);
  const placed = graph.cursor;
  drawGraph();
  if (!placed || mouse) return showTooltip(placed?.box ?? null, mouse?.clientX, mouse?.clientY);
  const bounds = sheet.getBoundingClientRect(), visible = scroller.getBoundingClientRect();
  const y = bounds.top + (rowPosition(placed.box.depth) + 0.5) * ROW_HEIGHT;
  showTooltip(y > visible.top && y < visible.bottom ? placed.box : null, bounds.left + placed.x, y);
}

function moveCursor(placed) {
  mouse = null;
  graph.cursor = placed;
  refreshCursor();
}

function zoomTo({ box }) {
  const isFunction = box.frame && box.frame.kind !== "group";
  change({
    zoom: pathTo(box),
    function: isFunction ? String(box.frame.functionKey) : box.depth ? state.function : "",
  });
}

function onMouseMove(event) {
  if (event.pointerType === "touch") return;
  mouse = event;
  if (placedAt(event) !== graph.cursor) refreshCursor();
  else showTooltip(graph.cursor?.box ?? null, event.clientX, event.clientY);
}

// A finger cannot hover, so its first tap tells of a box, and the second zooms.
function onClick(event) {
  const placed = placedAt(event);
  if (pressedWith === "touch" && placed !== graph.cursor) moveCursor(placed);
  else if (placed) zoomTo(placed);
}

function neighbourOf(placed, key) {
  const { box } = placed, row = graph.rows[box.depth];
  if (key === "ArrowLeft") return row[row.indexOf(placed) - 1];
  if (key === "ArrowRight") return row[row.indexOf(placed) + 1];
  if ((key === "ArrowUp") === isInverted())
    return graph.rows[box.depth - 1]?.find((other) => other.box === box.parent);
  const children = graph.rows[box.depth + 1]?.filter((other) => other.box.parent === box);
  return children?.sort((a, b) => b.width - a.width)[0];
}

function reveal(placed) {
  const y = rowPosition(placed.box.depth) * ROW_HEIGHT;
  const least = y + ROW_HEIGHT - scroller.clientHeight;
  scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, least), y);
  moveCursor(placed);
}

const zoomedPlace = () => graph.rows[graph.zoomDepth]?.[0];

function onGraphKey(event) {
  if (!zoomedPlace() || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key.startsWith("Arrow")) {
    reveal(graph.cursor ? neighbourOf(graph.cursor, event.key) ?? graph.cursor : zoomedPlace());
  } else if (graph.cursor && (event.key === "Enter" || event.key === " ")) {
    zoomTo(graph.cursor);
    reveal(zoomedPlace());
  } else {
    return;
  }
  event.preventDefault();
}

function onCopyKey(event) {
  const name = graph.cursor?.box.frame?.name;
  const isForText = event.target.tagName === "INPUT" || !getSelection().isCollapsed;
  if (event.key !== "c" || !(event.ctrlKey || event.metaKey) || !name || isForText) return;
  event.preventDefault();
  copyText(name);
}

export function listenToGraph() {
  canvas.onpointermove = onMouseMove;
  canvas.onpointerdown = (event) => (pressedWith = event.pointerType);
  canvas.onpointerleave = (event) => mouse && event.pointerType !== "touch" && moveCursor(null);
  canvas.onclick = onClick;
  canvas.onkeydown = onGraphKey;
  canvas.onblur = () => mouse || moveCursor(null);
  canvas.onfocus = () => canvas.matches(":focus-visible") && zoomedPlace() && reveal(zoomedPlace());
  scroller.onscroll = refreshCursor;
  addEventListener("scroll", refreshCursor);
  addEventListener("keydown", onCopyKey);
}
