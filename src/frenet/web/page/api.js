// Requests to the local server. Every failure becomes an Error in plain words.

export const NO_ANSWER = "frenet does not answer. Is “frenet serve” still running?";
const RETRY_MS = [100, 300, 900];
const POLL_TIMEOUT_MS = 15_000;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The server's own refusal. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The secret of this browser's list, which its tabs share. A shoot's comes in the address. */
export function owner() {
  if (location.hash) {
    localStorage.setItem("owner", location.hash.slice(1));
    history.replaceState(null, "", location.pathname);
  }
  if (!localStorage.getItem("owner")) localStorage.setItem("owner", crypto.randomUUID());
  return localStorage.getItem("owner");
}

async function once(path, query, options) {
  try {
    const response = await fetch(`${path}?${new URLSearchParams(query)}`, options);
    if (!response.ok) throw new Refusal((await response.json()).error, response.status);
    return await (response.headers.get("Content-Type") === "application/json" ? response.json() : response.blob());
  } catch (error) {
    throw error instanceof Refusal ? error : new Error(NO_ANSWER);
  }
}

/** For any request that may be repeated without harm, which is all but an upload. */
async function request(path, query = {}, options = {}) {
  for (const delay of RETRY_MS) {
    try {
      return await once(path, query, options);
    } catch (error) {
      if (error instanceof Refusal || options.signal?.aborted) throw error;
      await sleep(delay);
    }
  }
  return once(path, query, options);
}

/** A `Refusal` is final. Any other failure may pass. */
export async function upload(file) {
  await request("admit", { name: file.name, size: file.size });
  await checkReadable(file);
  try {
    return await once("photos", { name: file.name, owner: owner() }, { method: "POST", body: file });
  } catch ({ message }) {
    await checkReadable(file);
    throw new Error(message);
  }
}

/** Sending a file that has gone fails in Chromium as if the server had, and stalls in Firefox. */
async function checkReadable(file) {
  try {
    const reader = file.stream().getReader();
    await reader.read();
    await reader.cancel();
  } catch {
    throw new Error("the file can no longer be read; if it is on a card or a drive, put that back");
  }
}

export function news(owner, since) {
  return request("photos", { owner, since }, { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) });
}

export function act(photo, action, query) {
  if (action === "remove") return request(`photos/${photo.id}`, {}, { method: "DELETE" });
  return request(`photos/${photo.id}/${action}`, query, { method: "POST" });
}

export async function picture(photo, which, query, signal) {
  return createImageBitmap(await request(`photos/${photo.id}/${which}`, query, { signal }));
}

export function result(photo, strength, suffix) {
  return request(`photos/${photo.id}/download`, { strength, suffix });
}
