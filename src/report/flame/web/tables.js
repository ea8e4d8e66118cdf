// The tables beside the graph: what changed, all functions, and the details of one.
import { shareOf } from "./costs.js";
import { data, frameOfFunction, frames, tree } from "./data.js";
import { copyText, create, element, refill } from "./dom.js";
import { counted, meanText, periodText, placeText } from "./format.js";
import { calleesOf, callersOf, costsByFunction, linesOf } from "./functions.js";
import { percent } from "./labels.js";
import { found } from "./search.js";
import { change, shownSide, state } from "./state.js";

const rowLimits = { functions: 40, callers: 5, callees: 5, places: 5 };
let functionRows = [];

function shareCell(period) {
  const title = meanText(period, shownSide());
  const cell = create("td", { className: "share", title }, percent(shareOf(period)));
  cell.style.setProperty("--share", percent(shareOf(period)));
  return cell;
}

// The name's start is in a part of its own, which is cut first.
function functionCell(frame) {
  const key = String(frame.functionKey), { name, lastPart } = frame;
  const swatch = create("i", {});
  swatch.style.background = frame.color;
  const button = create(
    "button", { title: `${name}\n${frame.dso}`, onclick: () => change({ function: key }) },
    swatch, create("span", { className: "start" }, name.slice(0, lastPart)),
    create("span", {}, name.slice(lastPart)));
  button.dataset.key = key;
  button.setAttribute("aria-pressed", key === state.function);
  return create("td", { className: "function" }, button);
}

function lineCell(row) {
  const { file, fileName, line } = frames[tree.frameOf[row.node]];
  const text = file ? placeText(fileName, line) : "no line known";
  return create("td", { className: "function", title: placeText(file, line) }, text);
}

const calledCell = (row) => functionCell(frameOfFunction[row.key]);

function fillTable(id, rows, nameCell) {
  const shown = rows.slice(0, rowLimits[id]).map((row) =>
    create("tr", {}, shareCell(row.own), shareCell(row.total), nameCell(row)));
  const onclick = () => {
    rowLimits[id] *= 5;
    fillTable(id, rows, nameCell);
  };
  const rest = rows.length - shown.length;
  const more = create("button", { className: "more", onclick }, `${rest} more`);
  more.dataset.key = "more";
  if (rest) shown.push(create("tr", {}, create("td", { colSpan: 3 }, more)));
  element(id).parentElement.hidden = !rows.length && id !== "functions";
  refill(element(id), shown);
}

const byTotal = (a, b) => b.total - a.total || a.key - b.key;
const bySelf = (a, b) => b.own - a.own || byTotal(a, b);

export function updateFunctionCosts() {
  functionRows = costsByFunction();
}

export function showFunctions() {
  const keys = found.matches &&
    new Set(frames.filter((_, at) => found.matches[at]).map((frame) => frame.functionKey));
  const rows = functionRows.filter((row) => !keys || keys.has(row.key));
  element("function-count").textContent =
    counted(rows.length, keys ? "matched function" : "function");
  for (const name of ["self", "total"])
    element(`by-${name}`).setAttribute("aria-pressed", state.sort === name);
  fillTable("functions", rows.sort(state.sort === "total" ? byTotal : bySelf), calledCell);
}

export function showDetails() {
  const key = Number(state.function), frame = frameOfFunction[key];
  element("details").hidden = !frame;
  if (!frame) return;
  const { own = 0, total = 0 } = functionRows.find((row) => row.key === key) ?? {};
  const cost = (period) => `${percent(shareOf(period))} (${meanText(period, shownSide())})`;
  element("chosen-name").textContent = frame.name;
  element("chosen-costs").textContent = `Self ${cost(own)} · Total ${cost(total)}`;
  element("chosen-binary").textContent =
    [frame.dso, frame.change?.summary].filter(Boolean).join(" · ");
  fillTable("callers", callersOf(key).sort(byTotal), calledCell);
  fillTable("callees", calleesOf(key).sort(byTotal), calledCell);
  fillTable("places", linesOf(key).sort(byTotal), lineCell);
}

// The significant rows of the query diff, in its order.
export function showChanges() {
  const frameOfChange = new Map(frames.map((frame) => [frame.change, frame]));
  const changes = data.changes.filter((row) => row?.direction);
  element("changes-part").hidden = !data.compares;
  element("change-count").textContent =
    changes.length ? counted(changes.length, "clear change") : "No clear change";
  refill(element("changes"), changes.map((row) => {
    const { changePct, direction, summary, period: [chosen, base] } = row;
    const size =
      changePct === undefined ? "new" : `${changePct > 0 ? "+" : ""}${changePct.toFixed(1)}%`;
    const className = `share ${direction > 0 ? "regression" : "improvement"}`;
    const difference = (chosen < base ? "-" : "+") + periodText(Math.abs(chosen - base));
    const title = `${periodText(base)} → ${periodText(chosen)}`, frame = frameOfChange.get(row);
    return create(
      "tr", {}, create("td", { className, title: summary }, size),
      create("td", { className: "share", title }, difference),
      frame ? functionCell(frame) : create("td", { className: "function" }, row.name));
  }));
}

export function listenToTables() {
  for (const sort of ["self", "total"]) element(`by-${sort}`).onclick = () => change({ sort });
  element("close").onclick = () => change({ function: "" });
  element("copy").onclick = () => copyText(element("chosen-name").textContent);
}
