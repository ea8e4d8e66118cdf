// What a search means, on the page and in the picture alike.
import { percent } from "./labels.js";

export const SEARCH_HINT = "Search: text or /regexp/";
const SHOWN_MATCHES = 5;

// Returns a function that tells by what a frame matches, or gives "" if it does not. Names and
// binaries match in part, and files only whole. Throws if a regular expression is wrong.
export function matcherOf(text) {
  const pattern = /^\/(.+)\/(i?)$/.exec(text), lower = text.toLowerCase();
  const expression = pattern && new RegExp(pattern[1], pattern[2]);
  const has = (name) => (pattern ? expression.test(name) : name.toLowerCase().includes(lower));
  return ({ name, dso, fileName, line }) => {
    if (has(name)) return name;
    if (dso && has(dso)) return `all of ${dso}`;
    const isInFile = text === fileName || (fileName && text === `${fileName}:${line}`);
    return isInFile ? `code in ${text}` : "";
  };
}

// `weights` maps what matched to a number by which to sort it.
export function describeMatches(share, weights) {
  if (!weights.size) return "Nothing matched";
  const names = [...weights].sort((a, b) => b[1] - a[1]).map(([name]) => name);
  const count = names.length > 1 ? ` in ${names.length} names` : "";
  const rest = names.length > SHOWN_MATCHES ? ", …" : "";
  return `Matched ${percent(share)}${count}: ${names.slice(0, SHOWN_MATCHES).join(", ")}${rest}`;
}

// Whether a key that is pressed outside a field asks for the search.
export const isSearchKey = (event) =>
  event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey));
