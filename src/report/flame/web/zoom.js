// A zoom is a path from the root, such as "f3.l17.f20-25". Each step is a function key or a line
// key, or a run of them. A path serves views by function and by line alike, so that switching
// between them keeps the place.
import { frames } from "./data.js";
import { isByLine } from "./state.js";

const functionKeyOfLine = [];
for (const frame of frames) functionKeyOfLine[frame.lineKey] = frame.functionKey;

// For each step, a function that tells whether a frame belongs to it.
export function stepsOf(path) {
  return [...path.matchAll(/([fl])(\d+)(?:-(\d+))?/g)].map(([, kind, first, last = first]) => {
    const isLine = kind === "l", keepsLine = isLine && isByLine();
    const [least, most] =
      [first, last].map((key) => (isLine && !keepsLine ? functionKeyOfLine[key] : Number(key)));
    const name = keepsLine ? "lineKey" : "functionKey";
    return (frame) => frame[name] >= least && frame[name] <= most;
  });
}

export function pathTo(box) {
  const steps = [], kind = isByLine() ? "l" : "f";
  for (let at = box; at.parent; at = at.parent)
    steps.push(kind + (at.slice ? `${at.slice[0].key}-${at.slice.at(-1).key}` : at.key));
  return steps.reverse().join(".");
}
