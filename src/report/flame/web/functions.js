// Adds up costs by function, and for one function by caller, callee and line, as the queries
// top-functions, callers, callees and top-lines do.
import { COST_SIZE, costs } from "./costs.js";
import { frames, tree } from "./data.js";

const functionOf = Int32Array.from(frames, (one) => (one.kind === "group" ? 0 : one.functionKey));
const functionAt = (node) => functionOf[tree.frameOf[node]];

// Gives { key, node, own, total } for each key that `keyOf` gives a node; 0 is no key. A stack
// counts once in a total, however often it has the key.
function addUpBy(keyOf) {
  const { firstChild, nextSibling, parents } = tree, { shown } = costs;
  const rows = [], rowByKey = new Array(frames.length + 1).fill(null);
  const totalAt = (node) => costs.total[node * COST_SIZE + shown];
  // The walk goes depth first. A row's `opener` is the outermost node on the path with its key.
  const enter = (node) => {
    const key = keyOf(node);
    if (!key) return;
    if (!rowByKey[key]) rows.push((rowByKey[key] = { key, node, own: 0, total: 0, opener: 0 }));
    const row = rowByKey[key];
    row.own += costs.self[node * COST_SIZE + shown];
    if (row.opener) return;
    row.opener = node;
    row.total += totalAt(node);
  };
  const leave = (node) => {
    const row = totalAt(node) && rowByKey[keyOf(node)];
    if (row && row.opener === node) row.opener = 0;
  };
  for (let node = firstChild[0]; node; ) {
    if (totalAt(node)) enter(node);
    if (totalAt(node) && firstChild[node]) {
      node = firstChild[node];
      continue;
    }
    for (leave(node); node && !nextSibling[node]; leave(node)) node = parents[node];
    node = nextSibling[node];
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
