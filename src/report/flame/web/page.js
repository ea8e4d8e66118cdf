// Starts the page, and brings each part up to date when the state that it depends on changes.
import { updateCosts } from "./costs.js";
import { data, frames } from "./data.js";
import { element } from "./dom.js";
import { scroller, updateLayout, updateView } from "./graph.js";
import { listenToGraph, refreshCursor } from "./graph_input.js";
import { isSearchKey, SEARCH_HINT } from "./matcher.js";
import { found, updateSearch } from "./search.js";
import { change, isInverted, state, watchState } from "./state.js";
import {
  listenToTables, showChanges, showDetails, showFunctions, updateFunctionCosts,
} from "./tables.js";
import { showTicks, showTimeline } from "./timeline.js";
import { listenToTimeline } from "./timeline_input.js";
import { stepsOf } from "./zoom.js";

const SWITCHES = ["base", "inverted", "lines"];
const HINT = "Click to zoom, Esc to zoom out, / to search, Ctrl+C to copy a name.";

function describeWithin() {
  const steps = stepsOf(state.within), step = isInverted() ? steps.at(-1) : steps[0];
  const names = new Set(step ? frames.filter(step).map((frame) => frame.name) : []);
  const name = names.size === 1 ? [...names][0] : "the zoomed boxes";
  return `Only stacks that ${isInverted() ? "go through" : "end in"} ${name} as zoomed ✕`;
}

function showControls() {
  for (const name of SWITCHES)
    [...element(name).children].forEach((button, index) =>
      button.setAttribute("aria-pressed", index === Number(state[name] === "1")));
  if (element("search").value !== state.search) element("search").value = state.search;
  element("status").textContent = element("status").title = found.summary || HINT;
  element("within").hidden = !state.within;
  if (state.within) element("within").textContent = describeWithin();
}

const costKey = () => [state.seconds, state.threads, state.base, state.within,
                       state.within && [state.inverted, state.lines]];
const viewKey = () => [costKey(), state.inverted, state.lines];
const graphSize = () => [scroller.clientWidth, scroller.clientHeight];

// In the order in which they run, each with a function that gives what it depends on.
const PARTS = [
  [updateCosts, costKey],
  [updateFunctionCosts, costKey],
  [updateSearch, () => [costKey(), state.search, state.inverted]],
  [updateView, viewKey],
  [showControls, () => state],
  [showTimeline, costKey],
  [showTicks, () => innerWidth],
  [showChanges, () => state.function],
  [showFunctions, () => [costKey(), state.search, state.sort, state.function]],
  [showDetails, () => [costKey(), state.function]],
  [updateLayout, () => [viewKey(), state.zoom, graphSize()]],
  [refreshCursor, () => [state, graphSize()]],
];
const lastKeys = new Map();

function render() {
  for (const [update, keyOf] of PARTS) {
    const key = JSON.stringify(keyOf());
    if (key !== lastKeys.get(update)) update();
    lastKeys.set(update, key);
  }
}

// Turning the graph over keeps to the stacks that were zoomed, and turning back restores the zoom.
function flip(name, value) {
  if (value === state[name]) return;
  const place =
    state.within ? { zoom: state.within, within: "" } : { zoom: "", within: state.zoom };
  change({ [name]: value, ...(name === "inverted" ? place : {}) });
}

// Esc undoes one thing at a time.
function escape(target) {
  if (target === element("search")) {
    change({ search: "" });
    target.blur();
  } else if (target.tagName !== "INPUT") {
    const name = ["zoom", "within", "search", "seconds", "threads"].find((key) => state[key]);
    if (name) change({ [name]: "" });
  }
}

function listenToControls() {
  for (const name of SWITCHES)
    [...element(name).children].forEach((button, index) => {
      button.onclick = () => flip(name, String(index));
    });
  element("within").onclick = () => change({ within: "" });
  // A whole search is one step for Back.
  element("search").oninput = ({ target }) =>
    change({ search: target.value }, state.search ? "replace" : "push");
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      escape(event.target);
    } else if (event.target.tagName !== "INPUT" && isSearchKey(event)) {
      event.preventDefault();
      element("search").select();
    }
  });
}

document.title = element("title").textContent = data.title;
element("subtitle").textContent = data.subtitle;
element("search").placeholder = SEARCH_HINT;
element("base").hidden = element("verdicts").hidden = !data.compares;
element("kinds").hidden = data.compares;
listenToControls();
listenToGraph();
listenToTables();
listenToTimeline();
watchState(render);
new ResizeObserver(render).observe(scroller);
matchMedia("(prefers-color-scheme: dark)").onchange = refreshCursor;
