// Small helpers for the document. Text from files only ever goes into textContent.

const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PX = 4;

let lastClick = null;

export const $ = (id) => document.getElementById(id);

export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

/** Leaves unchanged text alone, so that it stays selected and is not read aloud again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** For a button that goes away when clicked: the second click of a double click would hit the next one. */
export function onSingleClick(button, clicked) {
  button.onclick = (event) => {
    // Firefox may count a click on the new button as a first one. A key's click has a count of 0.
    const isSecond = event.detail > 1 || (event.detail === 1 && lastClick && follows(event, lastClick));
    lastClick = event;
    if (!isSecond) clicked();
  };
}

function follows(click, earlier) {
  const moved = Math.hypot(click.clientX - earlier.clientX, click.clientY - earlier.clientY);
  return moved <= DOUBLE_CLICK_PX && click.timeStamp - earlier.timeStamp <= DOUBLE_CLICK_MS;
}
