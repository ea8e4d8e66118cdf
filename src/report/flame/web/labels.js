// Words and numbers that the page and the picture both show.

export const percent = (share) => `${(100 * share || 0).toFixed(2)}%`;

const LEAST_ROOM_FOR_MARK = 8; // a narrower box spends no character to say that its start is gone

// Up to `lastPart` characters are dropped from a label's start before its end is cut.
export function fitLabel(label, lastPart, room) {
  if (label.length <= room) return label;
  const mark = room < LEAST_ROOM_FOR_MARK ? "" : "…";
  const start = Math.min(lastPart, label.length - room + mark.length);
  const rest = lastPart > 1 ? mark + label.slice(start) : label;
  return rest.length > room ? rest.slice(0, room - 1) + "…" : rest;
}
