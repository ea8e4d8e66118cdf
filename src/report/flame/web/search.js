// Finds the frames that the search matches. The result does not depend on the view.
import { COST_SIZE, costs, shareOf } from "./costs.js";
import { frames, tree } from "./data.js";
import { describeMatches, matcherOf } from "./matcher.js";
import { isInverted, state } from "./state.js";

export const found = {
  summary: "",
  matches: null, // for each frame what it matches by, or null without a search
  leadsTo: null, // for each node, whether it or a box beyond it in this direction matches
};
let matchedText = null;

function matchFrames() {
  matchedText = state.search;
  found.matches = null;
  found.summary = "";
  try {
    const matcher = matcherOf(state.search);
    if (state.search) found.matches = frames.map((frame, at) => (at ? matcher(frame) : ""));
  } catch (error) {
    found.summary = error.message;
  }
}

// Call this when the search, the costs or the direction have changed.
export function updateSearch() {
  if (matchedText !== state.search) matchFrames();
  if (!found.matches) return;
  const { parents, frameOf, count } = tree, isMatch = Uint8Array.from(found.matches, Boolean);
  const isCovered = new Uint8Array(count), leadsTo = new Uint8Array(count);
  const periods = new Float64Array(frames.length);
  let covered = 0;
  for (let node = 1; node < count; node++) {
    const period = costs.total[node * COST_SIZE + costs.shown];
    isCovered[node] = isCovered[parents[node]];
    if (!period || !isMatch[frameOf[node]]) continue;
    if (!isCovered[node]) covered += period;
    isCovered[node] = leadsTo[node] = 1;
    periods[frameOf[node]] += period;
  }
  for (let node = count - 1; node > 0; node--) leadsTo[parents[node]] |= leadsTo[node];
  found.leadsTo = isInverted() ? isCovered : leadsTo;

  const weights = new Map();
  found.matches.forEach((match, at) => {
    if (periods[at]) weights.set(match, (weights.get(match) ?? 0) + periods[at]);
  });
  found.summary = describeMatches(shareOf(covered), weights);
}

function hasMember({ members }, test) {
  for (let i = 0; i < members.length; i += 2) if (test(members[i])) return true;
  return false;
}

// Nothing is drawn beyond a slice, so it is marked for all that it leads to.
export function isFound(box) {
  if (!found.matches) return false;
  if (box.slice) return box.slice.some((part) => hasMember(part, (node) => found.leadsTo[node]));
  return hasMember(box, (node) => found.matches[tree.frameOf[node]]);
}
