// Draws the activity of all threads, and of each, over time.
import { costs } from "./costs.js";
import { data, partOfWait, series } from "./data.js";
import { create, element, refill } from "./dom.js";
import { counted, meanText, periodText } from "./format.js";
import { percent } from "./labels.js";
import { chosenRange, chosenThreads, narrowingOptions, secondsAt } from "./narrowing.js";
import { change, shownSide } from "./state.js";

const MOST_LANES = 40, TRACK_HEIGHT = 64, ACTIVE_COLOR = "#ee8a3c", OTHER_COLOR = "#8c95a377";

// The periods by step of each of `count` rows. `rowOf` has one for each thread, or -1.
function activityOf(rowOf, count) {
  const rows = Array.from({ length: count }, () => new Float64Array(data.stepCount + 1));
  const side = shownSide();
  for (let at = 0; at < series.count; at++) {
    const row = rowOf[series.thread[at]];
    if (row < 0 || series.side[at] !== side) continue;
    for (let cell = series.start[at]; cell < series.start[at + 1]; cell++) {
      let step = series.step[cell];
      if (series.samples[cell]) rows[row][step] += series.period[cell];
      else for (let part; (part = partOfWait(cell, step, step + 1)); ) rows[row][step++] += part;
    }
  }
  return rows;
}

const peakOf = (periods) => Math.max(0, ...periods.subarray(0, data.stepCount));
const sumOf = (periods) => periods.reduce((sum, period) => sum + period, 0);

// A canvas has a pixel for each step, and is stretched to fit. Any cost at all can be seen.
function drawTrack(track, layers, peak) {
  Object.assign(track, { width: Math.max(data.stepCount, 1), height: TRACK_HEIGHT });
  const context = track.getContext("2d");
  for (const [periods, color] of layers) {
    context.fillStyle = color;
    for (let step = 0; step < data.stepCount; step++) {
      const height = periods[step] && Math.max((TRACK_HEIGHT * periods[step]) / peak, 4);
      if (height) context.fillRect(step, TRACK_HEIGHT - height, 1, height);
    }
  }
}

let untimedShare = 0;

function drawSummary() {
  const flags = chosenThreads(), rowOf = data.threads.map((_, at) => Number(!flags || flags[at]));
  const [others, chosen] = activityOf(rowOf, 2), all = others.map((rest, at) => rest + chosen[at]);
  drawTrack(element("summary"), [[all, OTHER_COLOR], [chosen, ACTIVE_COLOR]], peakOf(all));
  untimedShare = all[data.stepCount] / sumOf(all);
}

function toggleThread(index) {
  const flags = chosenThreads();
  const kept = data.threads.filter((_, at) => Boolean(flags?.[at]) !== (at === index));
  change({ threads: kept.map((thread) => thread.id).join() });
}

function createLane(index, periods, peak, flags) {
  const thread = data.threads[index], track = create("canvas", {});
  drawTrack(track, [[periods, !flags || flags[index] ? ACTIVE_COLOR : OTHER_COLOR]], peak);
  const button = create(
    "button", { title: thread.name, onclick: () => toggleThread(index) },
    create("span", { className: "thread" }, thread.name),
    create("span", { className: "faint" }, String(thread.tid ?? "")),
    create("span", { className: "part" }));
  button.dataset.key = thread.id;
  button.setAttribute("aria-pressed", Boolean(flags?.[index]));
  return create("div", { className: "lane" }, button, create("div", { className: "track" }, track));
}

// The indexes of the threads that the field lets through.
export function filteredThreads() {
  const text = element("thread-filter").value.toLowerCase();
  const fits = (thread) => thread.name.toLowerCase().includes(text) || thread.id === text;
  return [...data.threads.keys()].filter((at) => fits(data.threads[at]));
}

let lanes = [], lanesKey = null;

// Of many threads, the chosen ones and those that cost most in the range get a lane. Their order is
// by all their cost, so that they do not change places under the pointer.
function showLanes(flags) {
  const filtered = filteredThreads(), rank = (at) => Number(Boolean(flags?.[at]));
  const shown = filtered
    .sort((a, b) => rank(b) - rank(a) || costs.byThread[b] - costs.byThread[a])
    .slice(0, MOST_LANES).sort((a, b) => a - b);
  const key = `${shown} ${flags} ${shownSide()}`;
  if (key !== lanesKey) {
    const rowOf = new Int32Array(data.threads.length).fill(-1);
    shown.forEach((thread, row) => (rowOf[thread] = row));
    const rows = activityOf(rowOf, shown.length), peak = Math.max(0, ...rows.map(peakOf));
    lanes = shown.map((index, row) =>
      ({ index, sum: sumOf(rows[row]), node: createLane(index, rows[row], peak, flags) }));
    refill(element("lanes"), lanes.sort((a, b) => b.sum - a.sum).map((lane) => lane.node));
    drawSummary();
    lanesKey = key;
  }
  const whole = sumOf(costs.byThread);
  for (const { index, node } of lanes)
    node.querySelector(".part").textContent = percent(costs.byThread[index] / whole);
  const rest = filtered.length - shown.length;
  element("more-threads").textContent = rest ? `and ${rest} more: find them by name or id` : "";
  element("choose-threads").hidden = !element("thread-filter").value || !filtered.length;
  element("choose-threads").textContent = `Choose ${filtered.length}`;
}

export function showTicks() {
  const LEAST_GAP = 70, axis = element("ticks"), least = LEAST_GAP / axis.clientWidth;
  const powerOfTen = 10 ** Math.floor(Math.log10(data.stepNs));
  const gap = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
    .map((times) => (times * powerOfTen) / data.stepNs)
    .find((steps) => Number.isInteger(steps) && steps / data.stepCount >= least) ?? Infinity;
  const ticks = [];
  for (let step = (gap - (data.firstStep % gap)) % gap; step < data.stepCount; step += gap) {
    ticks.push(create("span", {}, `${secondsAt(step)} s`));
    ticks.at(-1).style.left = percent(step / data.stepCount);
  }
  axis.replaceChildren(...ticks);
}

function describeNarrowing(flags) {
  const side = shownSide(), [samples, period] = costs.whole.slice(2 * side);
  const parts = [`${counted(samples, "sample")}, ${meanText(period, side)}`];
  if (flags) parts.push(counted(flags.filter(Boolean).length, "thread"));
  if (data.stepCount) parts.push(`steps of ${periodText(data.stepNs, "nanoseconds")}`);
  if (data.stepCount && (data.compares || data.profileCount > 1))
    parts.push("each profile from its own start");
  if (data.stepCount && untimedShare)
    parts.push(`${percent(untimedShare)} of the cost has no time, and is in no range`);
  return parts.join(" · ");
}

export function showTimeline() {
  const section = element("timeline"), range = chosenRange(), flags = chosenThreads();
  section.hidden = !data.stepCount && data.threads.length < 2;
  section.classList.toggle("untimed", !data.stepCount);
  section.classList.toggle("ranged", Boolean(range));
  const [first, end] = range ?? [0, data.stepCount];
  section.style.setProperty("--from", percent(first / data.stepCount));
  section.style.setProperty("--to", percent(end / data.stepCount));
  element("from").value = secondsAt(first);
  element("to").value = secondsAt(end);
  showLanes(flags);
  element("narrowed").textContent = describeNarrowing(flags);
  element("options").textContent = narrowingOptions();
  element("reset").hidden = !range && !flags;
}
