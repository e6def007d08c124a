// Each request for a file is kept, also across a reload, until its photo is ready and the browser has the file.

import * as album from "./album.js";
import * as api from "./api.js";
import { recall, remember } from "./memory.js";
import { report } from "./notices.js";

// Chromium silently drops downloads past the tenth in one second.
const GAP_MS = 125;

let orders = recall("downloads", []);
let delivering = false;
let changed = () => {};

export const isWaiting = () => orders.length > 0;
export const waitingFor = (photo) => orders.filter(({ id }) => id === photo.id).map(({ suffix }) => suffix);

/** Call once the list is there. `listener` hears whenever a download starts or stops waiting. */
export function start(listener) {
  changed = listener;
  album.listen(deliver);
  deliver();
}

export function order(photo, { strength, suffix } = photo) {
  const wish = { id: photo.id, strength, suffix };
  if (orders.some((other) => JSON.stringify(other) === JSON.stringify(wish))) return;
  keep([...orders, wish]);
  album.act(photo, "want");
}

function keep(left) {
  remember("downloads", (orders = left));
  changed();
}

/** An edit that is still on its way to the server belongs in the file. */
function isDue({ id }) {
  const photo = album.find(id);
  return !photo || (!photo.pending && ["done", "failed"].includes(photo.state));
}

async function deliver() {
  if (delivering) return;
  delivering = true;
  for (let next; (next = orders.find(isDue)); ) {
    const photo = album.find(next.id);
    if (photo) await handOver(photo, next);
    keep(orders.filter((other) => other !== next));
    if (photo) await api.sleep(GAP_MS);
  }
  delivering = false;
}

async function handOver(photo, wish) {
  try {
    if (photo.error) throw new Error(photo.error);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await api.result(photo, wish.strength, wish.suffix));
    link.download = `${photo.name.replace(/^.*\/|\.[^.]*$/g, "")}-deblurred${wish.suffix}`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch ({ message }) {
    report(photo.name, { message: `not downloaded: ${message}` }, () => {
      album.act(photo, "retry");
      order(photo, wish);
    });
  }
}
