// A photo's state in words.

import { shownDirection } from "./geometry.js";

export const isBusy = (photo) => ["waiting", "measuring", "measured", "sharpening"].includes(photo.state);
export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const formatName = (suffix) => ({ ".jpg": "JPEG", ".tif": "TIFF" })[suffix] ?? suffix.slice(1).toUpperCase();

export function brief(photo) {
  if (photo.state === "done") {
    if (photo.corrects) return "Sharpened";
    return photo.blur.verdict === "sharp" ? "Already sharp" : "Left alone";
  }
  return {
    waiting: "Waiting",
    measuring: "Measuring",
    measured: "Waiting",
    sharpening: `Sharpening ${percent(photo.progress)}`,
    cancelled: "Cancelled",
    failed: "Failed",
  }[photo.state];
}

export function facts(photo) {
  const { camera, size, shutter, aperture, ISO, "focal length": focal } = photo.facts ?? {};
  const parts = [camera, size, shutter, aperture, ISO && `ISO ${ISO}`, focal].filter(Boolean);
  return parts.map((part) => part.replaceAll(" ", "\u00a0")).join(" · ");
}

/** A heading and a line of explanation. */
export function verdict(photo) {
  const { blur, state } = photo;
  if (state === "failed") return ["This photo failed", photo.size ? photo.error : ""];
  if (!photo.measured) return [state === "cancelled" ? "Cancelled" : "Measuring the blur…", ""];
  if (!blur) return ["Blind model", "This model does not measure blur, and corrects every photo."];
  const confidence = `confidence ${percent(blur.confidence)}`;
  const reason = blur.reason[0].toUpperCase() + blur.reason.slice(1);
  if (photo.corrects) return [reason, `Direction ${shownDirection(photo)}°, ${confidence}.`];
  if (blur.verdict === "sharp") return [reason, "The photo stays as it is."];
  return ["Left alone", `${reason}.`];
}

export function afterTag(photo, hasResult) {
  if (!photo.measured) return isBusy(photo) ? "After: measuring…" : "After: not measured";
  if (!photo.corrects) return "After: unchanged";
  if (hasResult) return "After";
  return photo.state === "cancelled" ? "After: in part" : "After: sharpening…";
}
