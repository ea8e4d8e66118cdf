// Places the boxes of a view in rows, as { box, x, width }, from the root's row on.
//
// Neighbours that are too narrow to draw are gathered in a box that lists them as its `slice`.
import { addCost, costs } from "./costs.js";

export const LEAST_WIDTH = 0.5;
const SLICE_WIDTH = 16;

function placeRun(boxes, x, scale, row) {
  const widthOf = (box) => box.total[costs.shown] * scale;
  let gathered = null;
  const add = (box) => {
    row.push({ box, x, width: widthOf(box) });
    x += widthOf(box);
  };
  for (const box of boxes) {
    if (!widthOf(box)) continue;
    const isNarrow = widthOf(box) < LEAST_WIDTH;
    if (gathered && (!isNarrow || box.parent !== gathered.parent ||
                     widthOf(gathered) > SLICE_WIDTH)) {
      add(gathered);
      gathered = null;
    }
    if (isNarrow) {
      gathered ??= { parent: box.parent, depth: box.depth, total: [0, 0, 0, 0], slice: [] };
      gathered.slice.push(box);
      addCost(gathered.total, box.total, 0);
    } else {
      add(box);
    }
  }
  if (gathered) add(gathered);
}

// The boxes that lead to a row are as wide as their part of it, but keep their own costs.
function rowBefore(row) {
  const before = [];
  for (const { box, x, width } of row) {
    if (before.at(-1)?.box === box.parent) before.at(-1).width += width;
    else before.push({ box: box.parent, x, width });
  }
  return before;
}

// The `zoomed` boxes, which are all at one depth, fill the width.
export function layOut(view, zoomed, width) {
  const period = zoomed.reduce((sum, box) => sum + box.total[costs.shown], 0);
  if (!period) return [];
  const scale = width / period, rows = [[]];
  placeRun(zoomed, 0, scale, rows[0]);
  while (rows.at(-1)[0].box.parent) rows.push(rowBefore(rows.at(-1)));
  rows.reverse();
  for (;;) {
    const next = [];
    for (const { box, x } of rows.at(-1)) if (!box.slice) placeRun(view.open(box), x, scale, next);
    if (!next.length) return rows;
    rows.push(next);
  }
}
