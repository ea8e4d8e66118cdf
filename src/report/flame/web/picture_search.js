// Searches the index of search_index.h, which has the stacks of boxes that the picture lacks too.
import { describeMatches, matcherOf } from "./matcher.js";
import { numberReader } from "./vlq.js";

async function readIndex() {
  const compressed = atob(document.getElementById("index").textContent);
  const bytes = Uint8Array.from(compressed, (byte) => byte.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { labels, nodeCount, nodes } = await new Response(stream).json();
  const next = numberReader(nodes), shape = { length: nodeCount };
  const parents = Int32Array.from(shape, (_, node) => node - next());
  const labelOf = Int32Array.from(shape, next), totals = Float64Array.from(shape, next);
  for (let node = nodeCount - 1; node > 0; node--) totals[parents[node]] += totals[node];
  return { labels, parents, labelOf, totals };
}

let indexReading = null;

// Gives a sentence about the result, and for each label what it matches by.
export async function searchIndex(text) {
  const { labels, parents, labelOf, totals } = await (indexReading ??= readIndex());
  const matcher = matcherOf(text);
  const matches = labels.map(([name, dso, fileName], at) => at && matcher({ name, dso, fileName }));
  const isCovered = new Uint8Array(parents.length), weights = new Map();
  let covered = 0;
  for (let node = 1; node < parents.length; node++) {
    const match = matches[labelOf[node]];
    isCovered[node] = isCovered[parents[node]];
    if (!match || !totals[node]) continue;
    weights.set(match, (weights.get(match) ?? 0) + totals[node]);
    if (!isCovered[node]) covered += totals[node];
    isCovered[node] = 1;
  }
  return { matches, summary: describeMatches(covered / totals[0], weights) };
}
