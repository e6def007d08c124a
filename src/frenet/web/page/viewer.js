// Draws the before/after view and the map of the whole frame.

import { centred, clamp, fitScale, paint, storedBox, toCanvas, upright, visible, whole } from "./geometry.js";
import { Layers } from "./layers.js";

const MAX_SCALE = 16;
const SETTLE_MS = 120;
const ACCENT = "#ffc43d";

export class Viewer {
  photo = null;
  layers = null;
  split = 0.5;
  showBlur = true;
  peeking = false;
  /** The box that is being dragged, in stored pixels. */
  draft = null;
  #after = new OffscreenCanvas(1, 1);
  #stage = "";
  #frame = 0;
  #settling = 0;

  constructor(canvas, map, { drawn, failed }) {
    Object.assign(this, { canvas, map, drawn, failed });
    const resizes = new ResizeObserver(() => this.#moved());
    for (const element of [canvas, map]) resizes.observe(element);
  }

  /** The upright point in the middle, and screen pixels to a pixel of the photo. Each photo keeps its own. */
  get view() {
    return (this.photo.view ??= centred(this.photo, 1));
  }

  get hasResult() {
    return this.layers.has("after", visible(this.photo, this.canvas, this.view), this.view.scale);
  }

  /** Call whenever the photo's state changes. */
  follow(photo) {
    if (stageOf(photo) !== this.#stage) this.show(photo);
  }

  show(photo) {
    this.#stage = photo && stageOf(photo);
    photo = photo?.size ? photo : null;
    const old = this.layers;
    if (photo !== this.photo || photo?.attempt !== old?.attempt) {
      old?.close();
      const earlier = photo === this.photo && photo.fingerprint === old.fingerprint ? old : null;
      this.layers = photo && new Layers(photo, earlier, { changed: () => this.draw(), failed: this.failed });
      this.photo = photo;
    }
    this.#moved(0);
  }

  panBy(dx, dy) {
    if (!this.photo) return;
    this.view.x -= (dx * devicePixelRatio) / this.view.scale;
    this.view.y -= (dy * devicePixelRatio) / this.view.scale;
    this.#moved();
  }

  /** Zoom so that the point under `at`, a position in the window, stays there. */
  zoomTo(scale, at) {
    if (!this.photo) return;
    const { view } = this;
    const [dx, dy] = at ? fromMiddle(this.canvas, at) : [0, 0];
    scale = clamp(scale, Math.min(1, fitScale(this.photo, this.canvas)), MAX_SCALE);
    view.x += dx / view.scale - dx / scale;
    view.y += dy / view.scale - dy / scale;
    view.scale = scale;
    this.#moved();
  }

  zoomBy(factor, at) {
    if (this.photo) this.zoomTo(this.view.scale * factor, at);
  }

  fit() {
    if (this.photo) this.zoomTo(fitScale(this.photo, this.canvas));
  }

  /** Look at the point of the map under `at`. */
  lookAt(at) {
    if (!this.photo) return;
    const { x, y, scale } = centred(this.photo, fitScale(this.photo, this.map));
    const [dx, dy] = fromMiddle(this.map, at);
    Object.assign(this.view, { x: x + dx / scale, y: y + dy / scale });
    this.#moved();
  }

  /** The box between two positions in the window, as stored pixels within the photo. */
  boxBetween(...corners) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const onCanvas = (at) => ({ x: (at.clientX - left) * devicePixelRatio, y: (at.clientY - top) * devicePixelRatio });
    return storedBox(this.photo, this.canvas, this.view, corners.map(onCanvas));
  }

  draw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      const [view, map] = [this.canvas, this.map].map((canvas) => canvas.getContext("2d"));
      for (const context of [view, map]) context.reset();
      if (!this.photo) return;
      this.#drawView(view);
      this.#drawMap(map);
      this.drawn();
    });
  }

  #moved(delay = SETTLE_MS) {
    for (const canvas of [this.canvas, this.map]) {
      const box = canvas.getBoundingClientRect();
      const [width, height] = [box.width, box.height].map((side) => Math.round(side * devicePixelRatio) || 1);
      if (width !== canvas.width || height !== canvas.height) Object.assign(canvas, { width, height });
    }
    this.draw();
    clearTimeout(this.#settling);
    if (!this.photo) return;
    const { view, canvas, layers } = this;
    for (const [axis, side] of [["x", "width"], ["y", "height"]]) {
      const size = upright(this.photo)[side];
      const half = Math.min(size, canvas[side] / view.scale) / 2;
      view[axis] = clamp(view[axis], half, size - half);
    }
    this.#settling = setTimeout(() => layers.fetch(canvas, view), delay);
  }

  #drawView(context) {
    const { photo, canvas } = this;
    const { width, height } = canvas;
    this.#drawSide(context, "before");
    // The result is put together apart, so that no original covers it and its layers fade as one.
    Object.assign(this.#after, { width, height });
    this.#drawSide(this.#after.getContext("2d"), "after");
    const divide = Math.round((this.peeking ? 1 : this.split) * width);
    const right = [divide, 0, width - divide, height];
    context.save();
    context.resetTransform();
    context.globalAlpha = photo.strength;
    if (divide < width) context.drawImage(this.#after, ...right, ...right);
    context.restore();
    if (this.showBlur || this.draft) this.#drawRegions(context, this.view.scale);
  }

  #drawSide(context, side) {
    context.setTransform(toCanvas(this.photo, this.canvas, this.view));
    for (const layer of this.layers.with(side)) {
      // Enlarged real pixels stay squares, so that neither side looks softer than it is.
      context.imageSmoothingEnabled = this.view.scale < 2 || layer.scale < 1;
      paint(context, layer[side], layer.window);
    }
  }

  #drawRegions(context, scale) {
    const boxes = this.photo.regions.map(({ window }) => window);
    for (const box of this.draft ? [...boxes, this.draft] : boxes) outline(context, box, ACCENT, scale);
    const matrix = context.getTransform();
    context.resetTransform();
    Object.assign(context, { font: `bold ${12 * devicePixelRatio}px system-ui`, textBaseline: "top" });
    Object.assign(context, { fillStyle: ACCENT, strokeStyle: "#000", lineWidth: 3 * devicePixelRatio });
    boxes.forEach(({ left, top, width, height }, index) => {
      const corners = [{ x: left, y: top }, { x: left + width, y: top + height }].map((p) => matrix.transformPoint(p));
      const [x, y] = ["x", "y"].map((axis) => Math.min(...corners.map((p) => p[axis])) + 4 * devicePixelRatio);
      context.strokeText(index + 1, x, y);
      context.fillText(index + 1, x, y);
    });
  }

  #drawMap(context) {
    const { photo, map, layers } = this;
    const scale = fitScale(photo, map);
    context.setTransform(toCanvas(photo, map, centred(photo, scale)));
    context.imageSmoothingQuality = "high";
    const all = whole(photo);
    paint(context, layers.overview.before, all);
    if (this.showBlur && layers.blur) {
      context.fillStyle = "#0005";
      context.fillRect(0, 0, all.width, all.height);
      paint(context, layers.blur, all);
    }
    outline(context, visible(photo, this.canvas, this.view), "#fff", scale);
    this.#drawRegions(context, scale);
  }
}

const stageOf = (photo) => [photo.attempt, photo.state, photo.size, photo.measured].join();

function outline(context, { left, top, width, height }, colour, scale) {
  for (const [strokeStyle, thickness] of [["#0009", 3.5], [colour, 1.5]]) {
    Object.assign(context, { strokeStyle, lineWidth: (thickness * devicePixelRatio) / scale });
    context.strokeRect(left, top, width, height);
  }
}

function fromMiddle(canvas, { clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [clientX - left - width / 2, clientY - top - height / 2].map((length) => length * devicePixelRatio);
}
