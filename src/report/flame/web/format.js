// How the page words costs and frames.
import { costs } from "./costs.js";
import { data } from "./data.js";
import { percent } from "./labels.js";

const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export const counted = (count, noun) =>
  `${wholeNumbers.format(count)} ${noun}${count === 1 ? "" : "s"}`;

export function periodText(period, unit = data.unit) {
  if (unit !== "nanoseconds") return `${wholeNumbers.format(period)} ${unit}`;
  const [size, name] =
    [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([least]) => period >= least) ?? [1, "ns"];
  return `${(period / size).toFixed(2)} ${name}`;
}

// A comparison shows the mean of a side's runs, as the query diff does.
export function meanText(period, side) {
  const runs = data.runCounts[side];
  return periodText(period / runs) + (runs > 1 ? " a run" : "");
}

export function costText(cost, side) {
  const [samples, period] = cost.slice(2 * side), share = period / costs.whole[2 * side + 1];
  return `${percent(share)} · ${meanText(period, side)} · ${counted(samples, "sample")}`;
}

export const placeText = (file, line) => (line ? `${file}:${line}` : file);

export const frameLabel = (frame, byLine) =>
  byLine && frame.file ? `${frame.name} (${placeText(frame.fileName, frame.line)})` : frame.name;
