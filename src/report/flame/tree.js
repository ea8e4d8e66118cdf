// The call tree, and views of it. A view's boxes are built only when they become wide enough to
// see, so the work follows the screen rather than the tree.
//
// data.frames has FRAME_FIELDS for each frame; its first three index data.texts. data.nodes has for
// each node the distance back to its parent, its frame, and for each side its own samples and
// period. A cost here is [samples, period, base samples, base period]. A frame's `change` indexes
// data.changes, which has a null and then the rows of the query diff: see changes.h.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
document.getElementById("data").remove();
const compares = data.profileCounts[1] > 0;
const COST_SIZE = compares ? 4 : 2;
const FRAME_FIELDS =
  ["name", "dso", "file", "line", "isKernel", "isInlined", "color", "functionKey", "lineKey",
   "change"];

const frames = [];
for (let at = 0; at < data.frames.length; ) {
  const frame = {};
  FRAME_FIELDS.forEach((field, index) => {
    frame[field] = index < 3 ? data.texts[data.frames[at++]] : data.frames[at++];
  });
  frames.push(frame);
}

const tree = (() => {
  const count = data.nodes.length / (2 + COST_SIZE);
  const [parent, frame, firstChild, nextSibling] = [0, 0, 0, 0].map(() => new Int32Array(count));
  const self = new Float64Array(count * COST_SIZE), total = new Float64Array(count * COST_SIZE);
  for (let node = count - 1; node > 0; node--) {
    const at = node * (2 + COST_SIZE), above = node - data.nodes[at];
    parent[node] = above;
    frame[node] = data.nodes[at + 1];
    nextSibling[node] = firstChild[above];
    firstChild[above] = node;
    for (let i = 0; i < COST_SIZE; i++) {
      self[node * COST_SIZE + i] = data.nodes[at + 2 + i];
      total[node * COST_SIZE + i] += data.nodes[at + 2 + i];
      total[above * COST_SIZE + i] += total[node * COST_SIZE + i];
    }
  }
  data.nodes = data.frames = null;
  return { count, parent, frame, firstChild, nextSibling, self, total };
})();

function addCost(sum, costs, node) {
  for (let i = 0; i < COST_SIZE; i++) sum[i] += costs[node * COST_SIZE + i];
}

function frameLabel(frame, byLine) {
  if (!byLine || !frame.file) return frame.name;
  return `${frame.name} (${frame.file.split("/").pop()}${frame.line ? ":" + frame.line : ""})`;
}

// The period of the stacks that hold any of the marked frames, each stack once.
function periodUnder(isMarked, side) {
  const isCovered = new Uint8Array(tree.count);
  let period = 0;
  for (let node = 1; node < tree.count; node++) {
    isCovered[node] = isCovered[tree.parent[node]] | isMarked[tree.frame[node]];
    if (isCovered[node]) period += tree.self[node * COST_SIZE + 2 * side + 1];
  }
  return period;
}

// A box stands for `members`: pairs of a tree node and the node whose cost it carries. That is its
// own total, or in an inverted view the self cost of the node where the walk to the root began.
class View {
  constructor(inverted, byLine) {
    this.inverted = inverted;
    this.costs = inverted ? tree.self : tree.total;
    this.keys = Int32Array.from(frames, (frame) => (byLine ? frame.lineKey : frame.functionKey));
    this.root = View.newBox(null, 0);
    this.root.members.push(0, 0);
    addCost(this.root.total, tree.total, 0);
  }

  static newBox(parent, key) {
    return { parent, key, depth: parent ? parent.depth + 1 : 0, total: [0, 0, 0, 0], members: [],
             self: null, places: null, children: null };
  }

  // Gives the box its children, its self cost and its `places`: [frame, period], costliest first.
  open(box) {
    if (box.children) return;
    const children = new Map(), places = new Map(), members = box.members;
    const add = (node, origin) => {
      const key = this.keys[tree.frame[node]];
      let child = children.get(key);
      if (!child) children.set(key, (child = View.newBox(box, key)));
      child.members.push(node, origin);
      addCost(child.total, this.costs, origin);
    };
    box.self = [0, 0, 0, 0];
    for (let i = 0; i < members.length; i += 2) {
      const node = members[i], origin = members[i + 1], frame = tree.frame[node];
      places.set(frame, (places.get(frame) ?? 0) + this.costs[origin * COST_SIZE + 1]);
      if (!this.inverted) {
        addCost(box.self, tree.self, node);
        for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child])
          add(child, child);
      } else if (node === 0) {
        for (let leaf = 1; leaf < tree.count; leaf++)
          if (tree.self[leaf * COST_SIZE] || (compares && tree.self[leaf * COST_SIZE + 2]))
            add(leaf, leaf);
      } else if (tree.parent[node]) {
        add(tree.parent[node], origin);
      }
    }
    box.members = null;
    box.places = [...places].sort((a, b) => b[1] - a[1]);
    box.children = [...children.values()].sort((a, b) => a.key - b.key);
  }

  share(cost, side) {
    return cost[2 * side + 1] / this.root.total[2 * side + 1] || 0;
  }
}
