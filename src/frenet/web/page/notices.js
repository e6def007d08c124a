// Messages that lie over the picture, so that nothing moves when one comes or goes.

import { $, fromTemplate, onSingleClick, setText } from "./dom.js";

const shown = new Map();

/** A message replaces the one with the same `key`. `action` is a button's label and what it does. */
export function notify(text, { key = text, action, mild = false } = {}) {
  if (!shown.has(key)) shown.set(key, { element: $("notices").appendChild(fromTemplate("notice")) });
  const { element } = shown.get(key);
  const [act, dismiss] = element.querySelectorAll("button");
  element.classList.toggle("mild", mild);
  setText(element.querySelector("p"), text);
  setText(act, action?.label ?? "");
  act.hidden = !action;
  onSingleClick(dismiss, () => withdraw(key));
  onSingleClick(act, () => {
    withdraw(key);
    action.run();
  });
}

export function withdraw(key) {
  shown.get(key)?.element.remove();
  shown.delete(key);
}

/** Files that fail for one reason share a message, and one button that tries them all again. */
export function report(name, { message }, retry) {
  const failures = [...(shown.get(message)?.failures ?? []), { name, retry }];
  const names = [...new Set(failures.map(({ name }) => name))];
  const named = names.length > 4 ? `${names.slice(0, 3).join(", ")} and ${names.length - 3} more` : names.join(", ");
  const run = () => failures.forEach(({ retry }) => retry?.());
  notify(`${named}: ${message}`, { key: message, action: retry && { label: "Try again", run } });
  shown.get(message).failures = failures;
}
