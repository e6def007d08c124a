// A photo's state in words.

import { shownDirection } from "./geometry.js";

export const isBusy = (photo) => ["waiting", "measuring", "measured", "sharpening"].includes(photo.state);
export const isOverridden = (photo) => photo.force || photo.blurSize !== null;
export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const formatName = (suffix) => ({ ".jpg": "JPEG", ".tif": "TIFF" })[suffix] ?? suffix.slice(1).toUpperCase();
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

const isSaved = ({ saved, strength }) => Boolean(saved) && !saved.problem && saved.strength === strength;

export function brief(photo) {
  if (photo.saved?.problem && !photo.saving) return "Not saved";
  if (isSaved(photo)) return "Saved";
  if (photo.state === "done") {
    if (photo.corrects) return isOverridden(photo) ? "Sharpened anyway" : "Sharpened";
    return { sharp: "Already sharp", defocused: "Out of focus" }[photo.blur?.verdict] ?? "Left alone";
  }
  return {
    waiting: "Waiting",
    measuring: "Measuring",
    measured: "Blur found",
    sharpening: `Sharpening ${percent(photo.progress)}`,
    paused: "Paused",
    failed: "Failed",
  }[photo.state];
}

export function tally(photos) {
  const number = (test) => photos.filter(test).length;
  const others = {
    failed: number((photo) => photo.state === "failed"),
    saved: number(isSaved),
    "not saved": number((photo) => photo.saved?.problem),
  };
  return [
    `${number((photo) => photo.state === "done" || isSaved(photo))} of ${photos.length} done`,
    ...Object.entries(others).filter(([, n]) => n).map(([word, n]) => `${n} ${word}`),
  ].join("\n");
}

/** What is becoming of the photo's files. `downloads` are the suffixes of those that wait. */
export function delivery(photo, downloads) {
  if (downloads.length) return `Downloads when ready: ${downloads.map(formatName).join(", ")}`;
  if (photo.saving) return photo.state === "done" ? "Saving…" : "Saves when ready";
  if (photo.saved?.problem) return `Not saved: ${photo.saved.problem}`;
  return photo.target ? `${isSaved(photo) ? "Saved as" : "Saves to"} ${photo.target}` : "";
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
  if (!photo.measured) return [state === "paused" ? "Paused" : "Measuring the blur…", ""];
  if (photo.regions.length) return [count(photo.regions.length, "region"), "Only what is in the boxes is corrected."];
  if (!blur) return ["Blind model", "This model does not measure blur, and corrects every photo."];
  const confidence = `confidence ${percent(blur.confidence)}`;
  const reason = capitalised(blur.reason);
  if (photo.corrects && isOverridden(photo)) return [reason, "Untick “Sharpen anyway” to go back to automatic."];
  if (photo.corrects) return [reason, `Direction ${shownDirection(photo)}°, ${confidence}.`];
  if (blur.verdict === "sharp") return [reason, "The photo stays as it is."];
  return ["Left alone", `${reason}.`];
}

export function afterTag(photo, hasResult) {
  if (!photo.measured) return isBusy(photo) ? "After: measuring…" : "After: not measured";
  if (!photo.corrects) return "After: unchanged";
  if (hasResult) return "After";
  if (photo.state === "done") return "After: loading…";
  return isBusy(photo) ? "After: sharpening…" : "After: in part";
}
