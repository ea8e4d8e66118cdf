// Adds up costs by function, and for one function by caller, callee and line, as the queries
// top-functions, callers, callees and top-lines do.
import { COST_SIZE, costs } from "./costs.js";
import { frames, tree } from "./data.js";

const functionOf = Int32Array.from(frames, (one) => (one.kind === "group" ? 0 : one.functionKey));
const functionAt = (node) => functionOf[tree.frameOf[node]];

// Gives { key, node, own, total } for each key that `keyOf` gives a node; 0 is no key. A stack
// counts once in a total, however often it has the key.
function addUpBy(keyOf) {
  const { count, ends } = tree, { self: own, total, shown } = costs;
  const rows = [], rowByKey = new Array(frames.length + 1).fill(null);
  for (let node = 1; node < count; node++) {
    const at = node * COST_SIZE + shown, key = keyOf(node);
    if (!total[at]) {
      node = ends[node] - 1;
    } else if (key) {
      if (!rowByKey[key]) rows.push((rowByKey[key] = { key, node, own: 0, total: 0, end: 0 }));
      const row = rowByKey[key];
      row.own += own[at];
      // The nodes before the row's `end` are in its total already.
      if (node < row.end) continue;
      row.end = ends[node];
      row.total += total[at];
    }
  }
  return rows;
}

export const costsByFunction = () => addUpBy(functionAt);

export const callersOf = (key) =>
  addUpBy((node) => (functionAt(node) === key ? functionAt(tree.parents[node]) : 0));

export const calleesOf = (key) =>
  addUpBy((node) => (functionAt(tree.parents[node]) === key ? functionAt(node) : 0));

export const linesOf = (key) =>
  addUpBy((node) => (functionAt(node) === key ? frames[tree.frameOf[node]].lineKey : 0));
