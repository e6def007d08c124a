// Small helpers for the document. Text from files only ever goes into textContent.

export const $ = (id) => document.getElementById(id);

export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

/** Leaves unchanged text alone, so that it stays selected and is not read aloud again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** For a button that goes away when clicked: the second click of a double click would hit the next one. */
export function onSingleClick(button, clicked) {
  button.onclick = (event) => {
    if (event.detail < 2) clicked();
  };
}
