// The row of photos.

import { photos } from "./album.js";
import { picture } from "./api.js";
import { $, fromTemplate, onSingleClick, setText } from "./dom.js";
import { centred, fitScale, paint, toCanvas, whole } from "./geometry.js";
import { brief } from "./words.js";

const THUMBNAIL_RETRY_MS = 3000;

// A shoot may have thousands, so a thumbnail is fetched only when it scrolls into view.
const photoOf = new WeakMap();
const inView = new IntersectionObserver((sightings) => {
  for (const { target, isIntersecting } of sightings) if (isIntersecting) drawThumbnail(photoOf.get(target), target);
});

export function updateStrip(changed, chosen, handlers) {
  for (const photo of changed) {
    if (photo.removed) {
      photo.entry?.remove();
      continue;
    }
    const entry = (photo.entry ??= newEntry(photo, handlers));
    if (!entry.isConnected) {
      const next = photos.find(({ number, entry }) => number > photo.number && entry?.isConnected);
      $("strip").insertBefore(entry, next?.entry ?? null);
    }
    entry.dataset.state = photo.saved?.problem ? "failed" : photo.state;
    setText(entry.querySelector(".state"), brief(photo));
    entry.querySelector(".pick").setAttribute("aria-current", photo === chosen);
    const canvas = entry.querySelector("canvas");
    if (!photo.size) photoOf.delete(canvas);
    else if (!photoOf.has(canvas)) watch(photo, canvas);
  }
}

function newEntry(photo, { pick, remove }) {
  const entry = fromTemplate("entry");
  entry.querySelector(".name").textContent = entry.title = photo.name;
  entry.querySelector(".pick").onclick = () => pick(photo);
  onSingleClick(entry.querySelector(".remove"), () => remove(photo));
  return entry;
}

function watch(photo, canvas) {
  photoOf.set(canvas, photo);
  inView.observe(canvas);
}

async function drawThumbnail(photo, canvas) {
  inView.unobserve(canvas);
  if (!photo) return;
  try {
    const image = await picture(photo, "thumbnail");
    const context = canvas.getContext("2d");
    context.setTransform(toCanvas(photo, canvas, centred(photo, fitScale(photo, canvas, Math.max))));
    paint(context, image, whole(photo));
  } catch {
    setTimeout(() => inView.observe(canvas), THUMBNAIL_RETRY_MS);
  }
}
