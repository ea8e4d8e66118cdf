// The range of time and the threads that the state asks for.
import { data } from "./data.js";
import { state } from "./state.js";

// Where a step begins, as exact text.
export const secondsAt = (step) =>
  (((data.firstStep + step) * data.stepNs) / 1e9).toFixed(9).replace(/\.?0+$/, "");

// The first step and the one after the last, or null if all is chosen. A range that was typed is
// moved to the nearest steps.
export function chosenRange() {
  if (!state.seconds || !data.stepCount) return null;
  const stepAt = (text, missing) => {
    const step = Math.round((parseFloat(text) * 1e9) / data.stepNs) - data.firstStep;
    return Number.isNaN(step) ? missing : Math.min(Math.max(step, 0), data.stepCount);
  };
  const [from, to] = state.seconds.split(",");
  const first = Math.min(stepAt(from, 0), data.stepCount - 1);
  return [first, Math.max(stepAt(to, data.stepCount), first + 1)];
}

// A flag for each thread, or null if all are chosen.
export function chosenThreads() {
  const ids = new Set(state.threads.split(","));
  const flags = data.threads.map((thread) => ids.has(thread.id));
  return flags.includes(true) ? flags : null;
}

// The options with which `perf2db query` gives the same numbers, or "" if there are none.
export function narrowingOptions() {
  const range = chosenRange(), flags = chosenThreads();
  const ids = data.threads.filter((_, at) => flags?.[at]).map((thread) => thread.tid);
  if (ids.includes(undefined)) return "";
  const options = range ? [`--seconds ${range.map(secondsAt)}`] : [];
  return [...options, ...(flags ? [`--tid ${ids}`] : [])].join(" ");
}
