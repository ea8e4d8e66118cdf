// Helpers for the document. Text from recordings enters it only as text nodes.

export const element = (id) => document.getElementById(id);

export function create(tag, properties, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

// Keeps the keyboard's place, if the child that had it has a successor with the same `data-key`.
export function refill(container, children) {
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  container.replaceChildren(...children);
  if (key) container.querySelector(`[data-key="${key}"]`)?.focus({ preventScroll: true });
}

// Unlike navigator.clipboard, this also works on a page that is served without TLS.
export function copyText(text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", fill);
  document.execCommand("copy");
  removeEventListener("copy", fill);
}
