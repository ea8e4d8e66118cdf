// Tells of the box that the cursor is on.
import { addCost, costs } from "./costs.js";
import { data } from "./data.js";
import { create, element } from "./dom.js";
import { costText, placeText } from "./format.js";
import { graph } from "./graph.js";
import { percent } from "./labels.js";
import { isInverted, state } from "./state.js";

const MOST_PLACES = 4;

function costLines(box) {
  // In an inverted view, every box carries self cost of the function that its path starts with.
  const lines = [`${isInverted() && box.depth ? "Self" : "Total"} ${costText(box.total, 0)}`];
  if (data.compares) lines.push(`Base ${costText(box.total, 1)}`);
  if (isInverted() && box.depth > 1) {
    let first = box;
    while (first.depth > 1) first = first.parent;
    lines.push(`of ${first.frame.name}, when it is called this way`);
  } else if (!isInverted() && !data.compares && !box.slice) {
    const own = [0, 0];
    for (let i = 0; i < box.members.length; i += 2) addCost(own, costs.self, box.members[i]);
    if (own[0]) lines.push(`Self ${costText(own, 0)}`);
  }
  return lines;
}

// Two builds may have one line in different folders, and it is still one line here.
function placeLines(box) {
  const places = new Map();
  for (const [frame, period] of graph.view.placesOf(box)) {
    if (!frame.file || !period) continue;
    const text = placeText(frame.file, frame.line) + (frame.isInlined ? " (inlined)" : "");
    if (!places.has(frame.lineKey)) places.set(frame.lineKey, { text, period: 0 });
    places.get(frame.lineKey).period += period;
  }
  const sorted = [...places.values()].sort((a, b) => b.period - a.period);
  const part = (period) => ` · ${percent(period / box.total[costs.shown])} of the box`;
  const lines = sorted.map(({ text, period }) => text + (places.size > 1 ? part(period) : ""));
  if (lines.length > MOST_PLACES)
    lines.splice(MOST_PLACES, Infinity, `and ${lines.length - MOST_PLACES} more`);
  return lines;
}

function describeBox(box) {
  const paragraph = (className) => (text) => create("p", { className }, text);
  if (box.slice) {
    const name = box.slice.length > 1 ? `${box.slice.length} narrow boxes` : "1 narrow box";
    return [paragraph("name")(name), ...costLines(box).map(paragraph(""))];
  }
  const { name, dso, kind, change } = box.frame, lines = costLines(box);
  const scope =
    state.seconds || state.threads || state.within ? ", in all of the recordings" : "";
  if (change) lines.push(change.summary + scope);
  const binary = dso ? [dso + ({ kernel: " (kernel)", jit: " (JIT)" }[kind] ?? "")] : [];
  return [
    paragraph("name")(name),
    ...lines.map(paragraph("")),
    ...[...binary, ...placeLines(box)].map(paragraph("faint")),
  ];
}

let describedBox = null;

// Shows it beside a point of the window, or hides it if `box` is null.
export function showTooltip(box, x, y) {
  const tooltip = element("tooltip");
  tooltip.hidden = !box;
  if (box !== describedBox) tooltip.replaceChildren(...(box ? describeBox(box) : []));
  describedBox = box;
  if (!box) return;
  const below = y + 18, fitsBelow = below + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(Math.min(x + 12, innerWidth - tooltip.offsetWidth - 8), 0)}px`;
  tooltip.style.top = `${fitsBelow ? below : Math.max(y - 14 - tooltip.offsetHeight, 0)}px`;
}
