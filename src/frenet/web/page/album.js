// The list of photos. The server holds it, and every tab follows it from there.

import * as api from "./api.js";
import { recall, remember } from "./memory.js";
import { notify, report, withdraw } from "./notices.js";
import { count, isBusy } from "./words.js";

const BUSY_POLL_MS = 200;
const IDLE_POLL_MS = 1000;

/** In the server's order, without the removed ones. */
export let photos = [];
const known = new Map();
const listeners = new Set();
let actions = Promise.resolve();
/** Which list is followed, and how far. */
let cursor = null;
let wake = () => {};

/** `listener(changedPhotos)` hears of every change. */
export const listen = (listener) => listeners.add(listener);

export const find = (id) => photos.find((photo) => photo.id === id);

function announce(changed) {
  photos = [...known.values()].filter((photo) => !photo.removed).sort((a, b) => a.number - b.number);
  if (cursor) remember("list", { run: cursor.run, length: photos.length });
  for (const listener of listeners) listener(changed);
}

/** Takes in the server's states. An answer may arrive after a later one. */
export function accept(...states) {
  const changed = states.map((state) => {
    const photo = known.get(state.id) ?? { strength: 1, suffix: state.suffixes[0], pending: 0, ...choices()[state.id] };
    known.set(state.id, photo);
    return photo.revision > state.revision ? photo : Object.assign(photo, state);
  });
  announce(changed);
  return changed;
}

const choices = () => JSON.parse(localStorage.getItem("choices")) ?? {};

/** The strength and the format, which need no work of the server, are kept by the browser. */
export function keepChoices({ id, strength, suffix }) {
  localStorage.setItem("choices", JSON.stringify({ ...choices(), [id]: { strength, suffix } }));
}

/** Actions reach the server in the order of the clicks. Resolves to whether this one did. */
export function act(photo, action, query) {
  photo.pending++;
  actions = actions.then(async () => {
    const state = await api.act(photo, action, query).catch((error) => {
      report(photo.name, error, error instanceof api.Refusal ? null : () => act(photo, action, query));
    });
    photo.pending--;
    if (state) accept(state);
    else announce([photo]);
    wake();
    return Boolean(state);
  });
  return actions;
}

/** Follows the server for as long as the page is open. `arrived` is called whenever a list is first there. */
export async function follow(arrived) {
  for (;;) {
    const owner = api.owner();
    const news = await api.news(owner, cursor?.revision ?? 0).catch(() => null);
    if (!news) {
      notify(api.NO_ANSWER, { key: "connection" });
    } else if (cursor && (news.run !== cursor.run || owner !== cursor.owner)) {
      forgetAll();
      continue;
    } else {
      withdraw("connection");
      const isNew = !cursor;
      cursor = { run: news.run, revision: news.revision, owner };
      if (isNew) greet(news);
      if (isNew || news.photos.length) accept(...news.photos);
      if (isNew) arrived();
    }
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, photos.some((photo) => isBusy(photo) || photo.saving) ? BUSY_POLL_MS : IDLE_POLL_MS);
    });
  }
}

function forgetAll() {
  const gone = [...known.values()].map((photo) => Object.assign(photo, { removed: true }));
  cursor = null;
  known.clear();
  announce(gone);
}

/** Says why a list lacks the photos that the user expects. */
function greet({ run, photos: listed, shootIsHidden }) {
  const earlier = recall("list", {});
  if (run !== localStorage.getItem("run")) localStorage.removeItem("choices");
  localStorage.setItem("run", run);
  withdraw("list");
  if (shootIsHidden) {
    notify("To see the folder, open the whole address that “frenet serve” printed.", { key: "list" });
  } else if (run !== earlier.run && earlier.length && !listed.length) {
    const lost = count(earlier.length, "photo");
    notify(`frenet was restarted, and no longer has the ${lost} from before. No original changed.`, { key: "list" });
  }
}
