// Unpacks what html.c wrote: the frames, the call tree, and its costs by thread and step of time.
import { numberReader } from "./vlq.js";

export const data = JSON.parse(document.getElementById("data").textContent);
document.getElementById("data").remove();

// As enum frame_kind has them.
const KINDS = ["user", "kernel", "jit", "unnamed", "group"];

// Frames with one `functionKey` share a box, or with one `lineKey` in a view by line. Both keys
// sort by name. `change` is a row of the query diff, or null.
function readFrames() {
  const next = numberReader(data.frames);
  return Array.from({ length: data.frameCount }, () => {
    const name = data.texts[next()], dso = data.texts[next()], file = data.texts[next()];
    return {
      name, dso, file,
      fileName: file.slice(file.lastIndexOf("/") + 1),
      line: next(),
      lastPart: next(),
      kind: KINDS[next()],
      isInlined: next() > 0,
      color: "#" + next().toString(16).padStart(6, "0"),
      functionKey: next(),
      lineKey: next(),
      change: data.changes[next()],
    };
  });
}

// Node 0 is the root. Nodes are numbered depth first, so a node's descendants run up to its `ends`.
function readTree() {
  const count = data.nodeCount, next = numberReader(data.nodes);
  const [parents, frameOf, ends] = [0, 0, 0].map(() => new Int32Array(count));
  for (let node = 1; node < count; node++) {
    parents[node] = node - next();
    frameOf[node] = next();
  }
  for (let node = count - 1; node >= 0; node--) {
    ends[node] ||= node + 1;
    ends[parents[node]] ||= ends[node];
  }
  return { count, parents, frameOf, ends };
}

// A series is one thread's stack on one side. Its cells run from its `start` to that of the next,
// in the order of time. Costs without a time are in the step after the last. A wait that spans
// steps is a cell with no `samples`, and its `waitStart` in nanoseconds since the first step.
function readSeries() {
  const ONE_USUAL = 0, ANY = 2, WAIT = 3, FORM_COUNT = 4;
  const count = data.seriesCount, next = numberReader(data.series);
  const [thread, side, node, start] = [0, 0, 0, 0].map(() => new Int32Array(count + 1));
  const step = new Uint16Array(data.cellCount);
  const samples = new Float64Array(data.cellCount), period = new Float64Array(data.cellCount);
  const waitStart = new Float64Array(data.cellCount);
  for (let at = 0, cell = 0; at < count; at++) {
    const owner = next();
    thread[at] = owner >> 1;
    side[at] = owner & 1;
    node[at] = next();
    start[at + 1] = cell + next();
    for (let last = 0; cell < start[at + 1]; cell++) {
      const code = next(), form = code % FORM_COUNT;
      step[cell] = last += (code - form) / FORM_COUNT;
      if (form === WAIT) waitStart[cell] = last * data.stepNs + next();
      else samples[cell] = form === ONE_USUAL ? 1 : next();
      period[cell] = form >= ANY ? next() : samples[cell] * data.usualPeriod;
    }
  }
  return { count, thread, side, node, start, step, samples, period, waitStart };
}

export const frames = readFrames(), tree = readTree(), series = readSeries();
data.frames = data.nodes = data.series = null;

// How much of a wait lies between the starts of two steps.
export function partOfWait(cell, first, end) {
  const start = series.waitStart[cell], stop = start + series.period[cell];
  return Math.max(Math.min(stop, end * data.stepNs) - Math.max(start, first * data.stepNs), 0);
}

// The `id` is for the address, and a thread has one even if it has no `tid`.
data.threads.forEach((thread, index) => {
  thread.name = thread.names.join(", ") || "[unknown]";
  thread.id = String(thread.tid ?? `n${index}`);
});

// For each function key, one of its frames.
export const frameOfFunction = [];
for (const frame of frames) frameOfFunction[frame.functionKey] ??= frame;
