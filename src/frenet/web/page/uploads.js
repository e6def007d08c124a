// Files on their way to the server, one at a time. A reload cuts them off, so it is warned of and owned up to.

import * as album from "./album.js";
import * as api from "./api.js";
import { $, setText } from "./dom.js";
import { recall, remember } from "./memory.js";
import { notify, report } from "./notices.js";
import { count } from "./words.js";

const waiting = [];
/** The names of those that may yet be tried again. Firefox fails the one under way as a reload begins. */
const failed = new Set();
const cutOff = recall("uploads", []);
let uploads = Promise.resolve();

export const isAdding = () => waiting.length > 0;

/** `first` is called with the first of these files to arrive. */
export function add(files, first) {
  let isFirst = true;
  for (const file of files) {
    waiting.push(file);
    uploads = uploads.then(async () => {
      try {
        const [photo] = album.accept(await api.upload(file));
        failed.delete(file.name);
        if (isFirst) first(photo);
        isFirst = false;
      } catch (error) {
        const isFinal = error instanceof api.Refusal;
        if (!isFinal) failed.add(file.name);
        report(file.name, error, isFinal ? null : () => add([file], () => {}));
      }
      waiting.shift();
      changed();
    });
  }
  changed();
}

function changed() {
  remember("uploads", [...new Set([...failed, ...waiting.map(({ name }) => name)])]);
  setText($("adding"), isAdding() ? `Adding ${count(waiting.length, "photo")}…` : "");
}

/** Call once the list is there: the file that was under way may have arrived after all. */
export function reportCutOff() {
  const names = cutOff.splice(0).filter((name) => name !== album.photos.at(-1)?.name);
  if (names.length) notify(`The page was left before these were added, so add them again: ${names.join(", ")}`);
  changed();
}

export function acceptDrops(dropped) {
  addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    document.body.classList.remove("dropping");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const isFolder = (item) => item.webkitGetAsEntry()?.isDirectory;
    if (items.some(isFolder)) notify("To open a folder, start “frenet serve FOLDER”, or drop the photos inside it.");
    dropped(items.filter((item) => !isFolder(item)).map((item) => item.getAsFile()));
  });
}
