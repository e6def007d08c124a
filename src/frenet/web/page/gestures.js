// Mouse, touch and keys for the viewer.

import { $ } from "./dom.js";
import { clamp } from "./geometry.js";

const ZOOM_STEP = Math.SQRT2;
const PAN_STEP = 80;

/** Calls `moved(event, previous, otherPointer)` from each press until its release, and then `ended(event)`. */
function onDrag(element, moved, ended = () => {}) {
  const pointers = new Map();
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    moved(event, event);
  });
  element.addEventListener("pointermove", (event) => {
    const previous = pointers.get(event.pointerId);
    if (!previous) return;
    pointers.set(event.pointerId, event);
    moved(event, previous, [...pointers.values()].find((other) => other !== event));
  });
  for (const type of ["pointerup", "pointercancel"]) {
    element.addEventListener(type, (event) => pointers.delete(event.pointerId) && ended(event));
  }
}

/** A drag pans, or with Shift or after "Mark a region" draws a box for `marked`. Returns the keys for that. */
function panOrMark(viewer, marked) {
  let [armed, anchor] = [false, null];
  const arm = (on) => {
    [armed, anchor, viewer.draft] = [on, null, null];
    $("mark").setAttribute("aria-pressed", on);
    $("stage").classList.toggle("marking", on);
    viewer.draw();
  };
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
  const moved = (now, previous, other) => {
    if (now === previous && (armed || now.shiftKey) && !$("mark").disabled) anchor = now;
    if (anchor && viewer.photo) {
      viewer.draft = viewer.boxBetween(anchor, now);
      viewer.draw();
    } else if (other) viewer.zoomBy(apart(now, other) / apart(previous, other), other);
    else viewer.panBy(now.clientX - previous.clientX, now.clientY - previous.clientY);
  };
  onDrag(viewer.canvas, moved, ({ type }) => {
    const box = viewer.draft;
    const isDrawn = type === "pointerup" && box?.width > 0 && box.height > 0;
    arm(armed && !isDrawn);
    if (isDrawn) marked(box);
  });
  $("mark").onclick = () => arm(!armed);
  return { r: () => $("mark").click(), escape: () => arm(false) };
}

export function connect(viewer, marked, shortcuts) {
  const { canvas } = viewer;
  onDrag(viewer.map, (event) => viewer.lookAt(event));
  // On the stage, since the split and the buttons lie over the canvas.
  $("stage").addEventListener("wheel", (event) => {
    event.preventDefault();
    // A pinch on a trackpad arrives as a wheel with Ctrl held, in much smaller steps.
    viewer.zoomBy(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400)), event);
  }, { passive: false });
  canvas.addEventListener("dblclick", (event) => {
    if (viewer.photo?.view.scale === 1) viewer.fit();
    else viewer.zoomTo(1, event);
  });

  const split = $("split");
  const moveSplit = (to) => {
    viewer.split = clamp(to, 0, 1);
    split.style.left = `${100 * viewer.split}%`;
    split.setAttribute("aria-valuenow", Math.round(100 * viewer.split));
    viewer.draw();
  };
  onDrag(split, (event) => {
    const { left, width } = canvas.getBoundingClientRect();
    moveSplit((event.clientX - left) / width);
  });
  split.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -0.05, ArrowRight: 0.05, Home: -1, End: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    moveSplit(viewer.split + step);
  });

  const peek = (peeking) => {
    viewer.peeking = peeking;
    $("stage").classList.toggle("peeking", peeking);
    viewer.draw();
  };
  const keys = {
    ...shortcuts,
    ...panOrMark(viewer, marked),
    "+": ($("zoom-in").onclick = () => viewer.zoomBy(ZOOM_STEP)),
    "=": () => viewer.zoomBy(ZOOM_STEP),
    "-": ($("zoom-out").onclick = () => viewer.zoomBy(1 / ZOOM_STEP)),
    0: ($("zoom-fit").onclick = () => viewer.fit()),
    1: ($("zoom-full").onclick = () => viewer.zoomTo(1)),
    b: () => peek(true),
    k: () => $("show-blur").click(),
    arrowleft: () => viewer.panBy(PAN_STEP, 0),
    arrowright: () => viewer.panBy(-PAN_STEP, 0),
    arrowup: () => viewer.panBy(0, PAN_STEP),
    arrowdown: () => viewer.panBy(0, -PAN_STEP),
  };
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const takers = key.startsWith("arrow") ? "input, select" : "input[type=number], select";
    const taken = event.defaultPrevented || event.target.closest(takers);
    if (taken || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, key)) return;
    event.preventDefault();
    keys[key]();
  });
  addEventListener("keyup", (event) => event.key.toLowerCase() === "b" && peek(false));
  addEventListener("blur", () => peek(false));

  $("show-blur").onchange = ({ target }) => {
    viewer.showBlur = target.checked;
    viewer.draw();
  };
}
