// Chooses a range by dragging or typing, and threads by name.
import { data } from "./data.js";
import { element } from "./dom.js";
import { secondsAt } from "./narrowing.js";
import { change } from "./state.js";
import { filteredThreads, showTimeline } from "./timeline.js";

const LEAST_DRAG = 3; // in pixels; less is a click, which gives the whole time back

function stepUnder(x) {
  const { left, width } = element("summary").getBoundingClientRect();
  const step = Math.floor(((x - left) / width) * data.stepCount);
  return Math.min(Math.max(step, 0), data.stepCount - 1);
}

function secondsBetween(startX, endX) {
  if (Math.abs(endX - startX) < LEAST_DRAG) return "";
  const first = stepUnder(Math.min(startX, endX)), last = stepUnder(Math.max(startX, endX));
  return `${secondsAt(first)},${secondsAt(last + 1)}`;
}

function startDrag(down) {
  const tracks = element("tracks");
  if (down.button || !down.target.closest(".track")) return;
  tracks.setPointerCapture(down.pointerId);
  const follow = (history) => (event) =>
    change({ seconds: secondsBetween(down.clientX, event.clientX) }, history);
  tracks.onpointermove = follow("none");
  tracks.onpointerup = follow("push");
  tracks.onlostpointercapture = () => {
    tracks.onpointermove = tracks.onpointerup = null;
    change({});
  };
}

function chooseFilteredThreads() {
  change({ threads: filteredThreads().map((at) => data.threads[at].id).join() });
}

export function listenToTimeline() {
  const from = element("from"), to = element("to"), filter = element("thread-filter");
  element("tracks").onpointerdown = startDrag;
  from.step = to.step = data.stepNs / 1e9;
  from.onchange = to.onchange = () => {
    change({ seconds: `${from.value},${to.value}` });
    showTimeline();
  };
  filter.oninput = showTimeline;
  filter.onkeydown = (event) => {
    if (event.key === "Enter") chooseFilteredThreads();
  };
  element("choose-threads").onclick = chooseFilteredThreads;
  element("reset").onclick = () => change({ seconds: "", threads: "" });
}
