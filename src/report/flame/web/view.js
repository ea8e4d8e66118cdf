// The boxes of one view. They are built only when they become wide enough to see, so the work
// follows the screen rather than the tree.
//
// A box stands for `members`: pairs of a tree node and the node whose cost it carries. That is its
// own total, or in an inverted view the self cost of the node where the walk to the root began.
import { addCost, COST_SIZE, costs, hasCost } from "./costs.js";
import { frames, tree } from "./data.js";

const functionKeys = Int32Array.from(frames, (frame) => frame.functionKey);
const lineKeys = Int32Array.from(frames, (frame) => frame.lineKey);

const newBox = (above, key, frame) => ({
  parent: above,
  key,
  frame, // the costliest of its frames, once it is open
  depth: above ? above.depth + 1 : 0,
  total: [0, 0, 0, 0],
  members: [],
  children: null,
});

export class View {
  constructor(inverted, byLine) {
    this.inverted = inverted;
    this.weights = inverted ? costs.self : costs.total;
    this.keys = byLine ? lineKeys : functionKeys;
    this.childByKey = new Array(frames.length + 1).fill(null); // empty between calls of open
    this.root = newBox(null, 0, frames[0]);
    this.root.members.push(0, 0);
    addCost(this.root.total, costs.total, 0);
  }

  addMember(box, node, origin) {
    const frame = tree.frameOf[node], key = this.keys[frame];
    let child = this.childByKey[key];
    if (!child) box.children.push((child = this.childByKey[key] = newBox(box, key, frames[frame])));
    child.members.push(node, origin);
    addCost(child.total, this.weights, origin);
  }

  // Gives the box its children, sorted by name.
  open(box) {
    if (box.children) return box.children;
    box.children = [];
    const { members } = box;
    let isMixed = false;
    for (let i = 0; i < members.length; i += 2) {
      const node = members[i];
      isMixed ||= tree.frameOf[node] !== tree.frameOf[members[0]];
      if (!this.inverted) {
        for (let child = node + 1; child < tree.ends[node]; child = tree.ends[child])
          if (hasCost(costs.total, child)) this.addMember(box, child, child);
      } else if (node === 0) {
        for (let leaf = 1; leaf < tree.count; leaf++)
          if (hasCost(costs.self, leaf)) this.addMember(box, leaf, leaf);
      } else if (tree.parents[node]) {
        this.addMember(box, tree.parents[node], members[i + 1]);
      }
    }
    for (const child of box.children) this.childByKey[child.key] = null;
    if (isMixed) box.frame = this.placesOf(box)[0][0];
    return box.children.sort((a, b) => a.key - b.key);
  }

  // [frame, period] for each frame of the box, costliest first.
  placesOf({ members }) {
    const periods = new Map();
    for (let i = 0; i < members.length; i += 2) {
      const frame = tree.frameOf[members[i]];
      const period = this.weights[members[i + 1] * COST_SIZE + costs.shown];
      periods.set(frame, (periods.get(frame) ?? 0) + period);
    }
    return [...periods].sort((a, b) => b[1] - a[1]).map(([at, period]) => [frames[at], period]);
  }

  // The boxes at the end of a zoom's steps, or as far as the view has them.
  follow(steps) {
    let boxes = [this.root];
    for (const step of steps) {
      const children = boxes.flatMap((box) => this.open(box));
      const next = children.filter((box) => box.total[costs.shown] && step(box.frame));
      if (!next.length) break;
      boxes = next;
    }
    return boxes;
  }
}
