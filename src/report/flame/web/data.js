// Unpacks what html.c wrote: the frames, the call tree, and its costs by thread and step of time.
import { numberReader } from "./packing.js";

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

// Node 0 is the root, and a parent comes before its children.
function readTree() {
  const count = data.nodeCount, next = numberReader(data.nodes);
  const [parents, frameOf, firstChild, nextSibling] = [0, 0, 0, 0].map(() => new Int32Array(count));
  for (let node = 1; node < count; node++) {
    const above = (parents[node] = node - next());
    frameOf[node] = next();
    nextSibling[node] = firstChild[above];
    firstChild[above] = node;
  }
  return { count, parents, frameOf, firstChild, nextSibling };
}

// A series is one thread's stack on one side. Its cells run from its `start` to that of the next,
// in the order of time. Costs without a time are in the step after the last.
function readSeries() {
  const ONE_USUAL = 0, ANY = 2, FORM_COUNT = 3;
  const count = data.seriesCount, next = numberReader(data.series);
  const [thread, side, node, start] = [0, 0, 0, 0].map(() => new Int32Array(count + 1));
  const step = new Uint16Array(data.cellCount);
  const samples = new Float64Array(data.cellCount), period = new Float64Array(data.cellCount);
  for (let at = 0, cell = 0; at < count; at++) {
    const owner = next();
    thread[at] = owner >> 1;
    side[at] = owner & 1;
    node[at] = next();
    start[at + 1] = cell + next();
    for (let last = 0; cell < start[at + 1]; cell++) {
      const code = next(), form = code % FORM_COUNT;
      step[cell] = last += (code - form) / FORM_COUNT;
      samples[cell] = form === ONE_USUAL ? 1 : next();
      period[cell] = form === ANY ? next() : samples[cell] * data.usualPeriod;
    }
  }
  return { count, thread, side, node, start, step, samples, period };
}

export const frames = readFrames(), tree = readTree(), series = readSeries();
data.frames = data.nodes = data.series = null;

for (const thread of data.threads) thread.name = thread.names.join(", ") || "[unknown]";

// For each function key, one of its frames.
export const frameOfFunction = [];
for (const frame of frames) frameOfFunction[frame.functionKey] ??= frame;
