// The server speaks in stored pixels. One matrix turns them upright, whatever the photo's orientation.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function upright({ size: [height, width], orientation }) {
  const matrices = {
    1: [1, 0, 0, 1, 0, 0],
    2: [-1, 0, 0, 1, width, 0],
    3: [-1, 0, 0, -1, width, height],
    4: [1, 0, 0, -1, 0, height],
    5: [0, 1, 1, 0, 0, 0],
    6: [0, 1, -1, 0, height, 0],
    7: [0, -1, -1, 0, height, width],
    8: [0, -1, 1, 0, 0, width],
  };
  const matrix = new DOMMatrix(matrices[orientation]);
  return orientation > 4 ? { matrix, width: height, height: width } : { matrix, width, height };
}

export function fitScale(photo, canvas, choose = Math.min) {
  const { width, height } = upright(photo);
  return choose(canvas.width / width, canvas.height / height);
}

/** From stored pixels to a canvas's, with the upright point (x, y) in its middle. */
export function toCanvas(photo, canvas, { x, y, scale }) {
  // Whole pixels, or the browser would soften a 100% view.
  const left = Math.round(canvas.width / 2 - x * scale);
  const top = Math.round(canvas.height / 2 - y * scale);
  return new DOMMatrix([scale, 0, 0, scale, left, top]).multiply(upright(photo).matrix);
}

export function centred(photo, scale) {
  const { width, height } = upright(photo);
  return { x: width / 2, y: height / 2, scale };
}

export const whole = ({ size: [height, width] }) => ({ top: 0, left: 0, height, width });

/** The stored rows and columns, each as [from, to], between two points of a canvas. */
function spans(photo, canvas, view, points) {
  const back = toCanvas(photo, canvas, view).inverse();
  const corners = points.map((point) => back.transformPoint(point));
  const span = (axis, size) => corners.map((p) => clamp(p[axis], 0, size)).sort((a, b) => a - b);
  return [span("y", photo.size[0]), span("x", photo.size[1])];
}

export function storedBox(photo, canvas, view, points) {
  const [[top, bottom], [left, right]] = spans(photo, canvas, view, points).map((span) => span.map(Math.round));
  return { top, left, height: bottom - top, width: right - left };
}

/** The stored window that a canvas shows, cut down around its middle to at most `most` pixels. */
export function visible(photo, canvas, view, most = Infinity) {
  const [height, width] = photo.size;
  const [rows, columns] = spans(photo, canvas, view, [{ x: 0, y: 0 }, { x: canvas.width, y: canvas.height }]);
  const kept = Math.min(1, Math.sqrt(most / ((rows[1] - rows[0]) * (columns[1] - columns[0]))));
  const cut = ([from, to], size) => {
    const trim = ((to - from) * (1 - kept)) / 2;
    // Even bounds keep Bayer cells whole.
    const start = 2 * Math.floor((from + trim) / 2);
    return [start, Math.min(size, 2 * Math.ceil((to - trim) / 2)) - start];
  };
  const [[top, h], [left, w]] = [cut(rows, height), cut(columns, width)];
  return { top, left, height: h, width: w };
}

export function contains(outer, inner) {
  return (
    outer.top <= inner.top && outer.top + outer.height >= inner.top + inner.height &&
    outer.left <= inner.left && outer.left + outer.width >= inner.left + inner.width
  );
}

export function paint(context, image, { left, top, width, height }) {
  if (image) context.drawImage(image, left, top, width, height);
}

/** The blur's angle as it looks on screen, in degrees anticlockwise from horizontal. */
export function shownDirection(photo) {
  const stored = (photo.blur.direction * Math.PI) / 180;
  const { x, y } = upright(photo).matrix.transformPoint({ x: Math.cos(stored), y: -Math.sin(stored), w: 0 });
  return (Math.round((Math.atan2(-y, x) * 180) / Math.PI) + 180) % 180;
}
