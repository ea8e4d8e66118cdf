// Draws the rows that are in sight on a canvas, which stays in place while its sheet scrolls.
import { element } from "./dom.js";
import { frameLabel } from "./format.js";
import { fitLabel } from "./labels.js";
import { layOut, LEAST_WIDTH } from "./layout.js";
import { isFound } from "./search.js";
import { isByLine, isInverted, state } from "./state.js";
import { View } from "./view.js";
import { stepsOf } from "./zoom.js";

export const ROW_HEIGHT = 19;
const TEXT_INSET = 4, LEAST_FOUND_WIDTH = 2, FONT = "12px ui-monospace, monospace";
// Boxes are light in both themes, so their text is always dark.
const BOX_INK = "#1d2129", FOUND_COLOR = "#c993f5", FOUND_NARROW_COLOR = "#a24bf0";
const SLICE_COLOR = "#8c95a388", VEIL = "#ffffff70";

export const canvas = element("graph"), scroller = element("scroller"), sheet = element("sheet");
export const graph = {
  view: null,
  rows: [],
  zoomDepth: 0,
  cursor: null, // the placed box that the pointer or the keyboard is on
};

// Also turns a row's position from the top back into its depth.
export const rowPosition = (depth) => (isInverted() ? depth : graph.rows.length - 1 - depth);

function fillBox(context, x, y, width, color) {
  context.fillStyle = color;
  if (width <= 6) return context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
  context.beginPath();
  context.roundRect(x, y, width - 1, ROW_HEIGHT - 1, 2);
  context.fill();
}

function drawBox(context, { box, x, width }, y, characterWidth) {
  const color = isFound(box) ? FOUND_COLOR : box.slice ? SLICE_COLOR : box.frame.color;
  fillBox(context, x, y, width, color);
  if (box.depth < graph.zoomDepth) fillBox(context, x, y, width, VEIL);
  const room = Math.floor((width - TEXT_INSET - 2) / characterWidth);
  if (box.slice || room < 3) return;
  const label = fitLabel(frameLabel(box.frame, isByLine()), box.frame.lastPart, room);
  context.fillStyle = BOX_INK;
  context.font = box.frame.isInlined ? `italic ${FONT}` : FONT;
  context.fillText(label, x + TEXT_INSET, y + 13, width - TEXT_INSET);
}

// These go over the boxes, since they may be wider than their own.
function drawMarks(context, placed, y) {
  const { box, x, width } = placed;
  if ((box.slice || width < LEAST_FOUND_WIDTH) && isFound(box)) {
    const left = Math.min(x, context.canvas.width / devicePixelRatio - LEAST_FOUND_WIDTH);
    fillBox(context, left, y, Math.max(width, LEAST_FOUND_WIDTH), FOUND_NARROW_COLOR);
  }
  if (width > 2 && box.frame?.functionKey === Number(state.function)) {
    context.fillStyle = BOX_INK;
    context.fillRect(x, y + ROW_HEIGHT - 3, width - 1, 2);
  }
  if (placed === graph.cursor) context.strokeRect(x, y, Math.max(width - 1, 1), ROW_HEIGHT - 1);
}

export function drawGraph() {
  const width = sheet.clientWidth, height = Math.min(scroller.clientHeight, sheet.clientHeight);
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = canvas.getContext("2d"), scrolled = scroller.scrollTop;
  context.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(context, { font: FONT, lineWidth: 2 });
  context.strokeStyle = getComputedStyle(document.body).color;
  const characterWidth = context.measureText("m").width;
  graph.rows.forEach((row, depth) => {
    const y = rowPosition(depth) * ROW_HEIGHT - scrolled;
    if (y <= -ROW_HEIGHT || y >= height) return;
    for (const placed of row)
      if (placed.width >= LEAST_WIDTH) drawBox(context, placed, y, characterWidth);
    for (const placed of row) drawMarks(context, placed, y);
  });
}

export function updateView() {
  graph.view = new View(isInverted(), isByLine());
}

export function updateLayout() {
  const zoomed = graph.view.follow(stepsOf(state.zoom));
  graph.rows = layOut(graph.view, zoomed, sheet.clientWidth);
  graph.zoomDepth = zoomed[0].depth;
  graph.cursor = null;
  element("empty").hidden = graph.rows.length > 0;
  scroller.classList.toggle("inverted", isInverted());
  canvas.style.height = "0";
  sheet.style.height = `${graph.rows.length * ROW_HEIGHT}px`;
  // Two rows of callers stay in sight.
  const edge = rowPosition(Math.max(graph.zoomDepth - 2, 0)) * ROW_HEIGHT;
  scroller.scrollTop = isInverted() ? edge : edge + ROW_HEIGHT - scroller.clientHeight;
}
