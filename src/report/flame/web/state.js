// Everything that the user has chosen. It lives in the address, so that it survives a reload, Back
// and a sent link. Each value is the text that the address has.
import { data } from "./data.js";

const DEFAULTS = {
  inverted: String(data.inverted),
  lines: String(data.byLine),
  base: "0",
  zoom: "", // a path, as zoom.js has it
  within: "", // the zoom that the other direction had when it was left
  search: "",
  seconds: "", // FROM,TO
  threads: "", // their ids, with commas
  function: "", // a function key
  sort: "self",
};

export const state = { ...DEFAULTS };
export const isInverted = () => state.inverted === "1";
export const isByLine = () => state.lines === "1";
export const shownSide = () => Number(data.compares && state.base === "1");

let stateListener = null;

// `history` is "push" for a step that Back undoes, "replace" to amend the last one, or "none" while
// a gesture goes on.
export function change(changes, history = "push") {
  Object.assign(state, changes);
  const chosen = Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]);
  const hash = `#${new URLSearchParams(chosen)}`.replaceAll("%2C", ",");
  if (history !== "none" && hash !== (location.hash || "#"))
    window.history[`${history}State`](null, "", hash);
  stateListener();
}

function readAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const name in DEFAULTS) state[name] = parameters.get(name) ?? DEFAULTS[name];
  stateListener();
}

// Calls the listener now, and whenever the state changes.
export function watchState(listener) {
  stateListener = listener;
  addEventListener("popstate", readAddress);
  readAddress();
}
