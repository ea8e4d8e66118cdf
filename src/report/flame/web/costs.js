// The cost of each node of the tree, in the chosen range and threads.
//
// A cost is COST_SIZE numbers: samples and period, and in a comparison those of the base too.
import { data, frames, partOfWait, series, tree } from "./data.js";
import { chosenRange, chosenThreads } from "./narrowing.js";
import { isInverted, shownSide, state } from "./state.js";
import { stepsOf } from "./zoom.js";

export const COST_SIZE = data.compares ? 4 : 2;
export const costs = {
  self: new Float64Array(tree.count * COST_SIZE),
  total: new Float64Array(tree.count * COST_SIZE),
  whole: [0, 0, 0, 0], // what shares are of
  byThread: new Float64Array(data.threads.length), // periods in the range, chosen or not
  shown: 1, // where in a cost the period of the shown side is
};

export function addCost(sum, values, node) {
  for (let i = 0; i < COST_SIZE; i++) sum[i] += values[node * COST_SIZE + i];
}

export const hasCost = (values, node) =>
  values[node * COST_SIZE] > 0 || values[(node + 1) * COST_SIZE - 2] > 0;

function addUpCells() {
  const [first, end] = chosenRange() ?? [0, Infinity], isChosen = chosenThreads();
  const { start, step } = series, shown = shownSide();
  for (let at = 0; at < series.count; at++) {
    let samples = 0, period = 0;
    for (let cell = start[at]; cell < start[at + 1] && step[cell] < end; cell++) {
      if (!series.samples[cell]) {
        const part = partOfWait(cell, first, end);
        samples += Number(part > 0);
        period += part;
      } else if (step[cell] >= first) {
        samples += series.samples[cell];
        period += series.period[cell];
      }
    }
    const side = series.side[at], own = series.node[at] * COST_SIZE + 2 * side;
    if (side === shown) costs.byThread[series.thread[at]] += period;
    if (isChosen && !isChosen[series.thread[at]]) continue;
    costs.self[own] += samples;
    costs.self[own + 1] += period;
    costs.whole[2 * side] += samples;
    costs.whole[2 * side + 1] += period;
  }
}

// These two return a function that tells whether a node's stack starts, or ends, with the steps.
function startingWith(steps) {
  const passed = new Int32Array(tree.count); // steps, or -1 off the path
  for (let node = 1; node < tree.count; node++) {
    const count = passed[tree.parents[node]];
    if (count < 0 || count === steps.length) passed[node] = count;
    else passed[node] = steps[count](frames[tree.frameOf[node]]) ? count + 1 : -1;
  }
  return (node) => passed[node] === steps.length;
}

const endingWith = (steps) => (node) =>
  steps.every((step) => {
    const fits = node > 0 && step(frames[tree.frameOf[node]]);
    node = tree.parents[node];
    return fits;
  });

function keepStacksWithin(steps) {
  const isKept = isInverted() ? startingWith(steps) : endingWith(steps);
  for (let node = 1; node < tree.count; node++)
    if (hasCost(costs.self, node) && !isKept(node))
      costs.self.fill(0, node * COST_SIZE, (node + 1) * COST_SIZE);
}

export function updateCosts() {
  const { total } = costs, { parents } = tree;
  for (const values of [costs.self, costs.whole, costs.byThread]) values.fill(0);
  costs.shown = 2 * shownSide() + 1;
  addUpCells();
  if (state.within) keepStacksWithin(stepsOf(state.within));
  total.set(costs.self);
  for (let node = tree.count - 1; node > 0; node--) {
    if (!hasCost(total, node)) continue;
    for (let i = 0; i < COST_SIZE; i++)
      total[parents[node] * COST_SIZE + i] += total[node * COST_SIZE + i];
  }
}

export const shareOf = (period) => period / costs.whole[costs.shown] || 0;
