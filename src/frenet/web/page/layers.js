// The pictures of one attempt at one photo, fetched as the view needs them.

import { NO_ANSWER, picture } from "./api.js";
import { contains, visible, whole } from "./geometry.js";

// The most pixels to sharpen ahead of the whole frame: a full window on a high-density screen.
const EARLY_PIXELS = 4_000_000;
const SUPERSEDED = 409;
const RETRY_MS = 500;

const serves = (layer, window, scale) => layer.scale >= 0.99 * Math.min(scale, 1) && contains(layer.window, window);

export class Layers {
  /** Each of these is { window, scale, before, after }. */
  overview;
  coming = null;
  detail = null;
  blur = null;
  #closing = new AbortController();
  #busy = false;
  #again = null;

  /** `earlier` is the same photo's last attempt, whose originals still hold. */
  constructor(photo, earlier, { changed, failed }) {
    Object.assign(this, { photo, attempt: photo.attempt, fingerprint: photo.fingerprint, changed, failed });
    this.overview = { window: whole(photo) };
    for (const name of ["overview", "detail"]) if (earlier?.[name]) this[name] = { ...earlier[name], after: null };
  }

  close() {
    this.#closing.abort();
  }

  /** The layers that have this side, the finest last, whatever the order in which they came. */
  with(side) {
    return [this.overview, this.detail, this.coming].filter((layer) => layer?.[side]).sort((a, b) => a.scale - b.scale);
  }

  /** Whether all of `window` has its picture of this side, fine enough for `scale`. */
  has(side, window, scale) {
    return this.with(side).some((layer) => serves(layer, window, scale));
  }

  /** One fetch at a time, and then only the latest view: dragging must not queue up work. */
  async fetch(canvas, view) {
    this.#again = [canvas, { ...view }];
    if (this.#busy) return;
    this.#busy = true;
    while (this.#again && !this.#closing.signal.aborted) {
      const next = this.#again;
      this.#again = null;
      try {
        await this.#fetchMissing(...next);
      } catch (error) {
        const willPass = error.status === SUPERSEDED || error.message === NO_ANSWER || this.photo.pending;
        if (willPass) setTimeout(() => this.fetch(canvas, view), RETRY_MS);
        else if (!this.#closing.signal.aborted) this.failed(this.photo, error);
      }
    }
    this.#busy = false;
  }

  async #fetchMissing(canvas, view) {
    const { photo, overview } = this;
    const { corrects, state } = photo;
    const finished = corrects && state === "done";
    // A finished photo's two sides come together, so that the original is never shown as the result.
    const sides = async (layer, query) => {
      const wanted = finished ? ["before", "after"] : ["before"];
      const [before, after] = await Promise.all(wanted.map((side) => layer[side] ?? this.#get(side, query)));
      return Object.assign(layer, { before, after });
    };

    const { before } = await sides(overview);
    overview.scale = Math.max(before.width, before.height) / Math.max(...photo.size);
    this.changed();
    if (photo.measured && !photo.blind) this.blur ??= await this.#get("blur");
    this.changed();

    const early = corrects && !finished && state !== "failed";
    const window = visible(photo, canvas, view, early ? EARLY_PIXELS : Infinity);
    const scale = Math.min(view.scale, 1);
    if (this.has(early || finished ? "after" : "before", window, scale)) return;

    const query = { ...window, longest: Math.ceil(scale * Math.max(window.height, window.width)) };
    const key = JSON.stringify(query);
    const known = [this.coming, this.detail].find((layer) => layer?.key === key);
    const layer = (this.coming = await sides(known ?? { window, scale, key }, query));
    this.changed();
    if (early) layer.after = await this.#get("after", query);
    [this.detail, this.coming] = [layer, null];
    this.changed();
  }

  #get(which, query) {
    return picture(this.photo, which, query, this.#closing.signal);
  }
}
