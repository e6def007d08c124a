// Joins the list, the viewer and the controls around the chosen photo.

import * as album from "./album.js";
import { $, setText } from "./dom.js";
import * as downloads from "./downloads.js";
import { connect } from "./gestures.js";
import { recall, remember } from "./memory.js";
import { notify, report, withdraw } from "./notices.js";
import { fillControls, updatePanel } from "./panel.js";
import { updateStrip } from "./strip.js";
import * as uploads from "./uploads.js";
import { Viewer } from "./viewer.js";
import { afterTag, percent, tally } from "./words.js";

let chosen = null;

const viewer = new Viewer($("view"), $("map"), {
  drawn() {
    setText($("zoom-level"), percent(viewer.view.scale));
    setText($("after-tag"), afterTag(viewer.photo, viewer.hasResult));
  },
  failed: (photo, error) => report(photo.name, error, () => viewer.show(chosen)),
});

const act = (action, query) => album.act(chosen, action, query);
const inShoot = () => album.photos.filter((photo) => photo.target);
const added = () => album.photos.filter((photo) => !photo.target);

function render(changed = []) {
  $("welcome").hidden = Boolean(chosen);
  $("work").hidden = !chosen;
  $("download-all").hidden = added().length < 2;
  $("save-all").hidden = $("save-changed").hidden = !inShoot().length;
  setText($("title"), chosen?.name ?? "");
  setText($("tally"), tally(album.photos));
  updateStrip(changed, chosen, { pick: choose, remove });
  if (chosen) updatePanel(chosen, downloads.waitingFor(chosen), (window) => act("unmark", window));
}

function choose(photo) {
  const changed = [chosen, photo].filter(Boolean);
  chosen = photo;
  setText($("after-tag"), "");
  if (photo) fillControls(photo);
  render(changed);
  viewer.show(photo);
  if (!photo) return;
  remember("chosen", photo.id);
  photo.entry.scrollIntoView({ block: "nearest", inline: "nearest" });
  act("choose");
}

function follow(changed) {
  render(changed);
  const { photos } = album;
  if (chosen?.removed) choose(photos.find(({ number }) => number > chosen.number) ?? photos.at(-1) ?? null);
  else if (!chosen && photos.length) choose(album.find(recall("chosen")) ?? photos[0]);
  else if (changed.includes(chosen)) viewer.follow(chosen);
}

async function remove(photo) {
  if (!(await album.act(photo, "remove"))) return;
  const run = async () => (await album.act(photo, "bring-back")) && choose(photo);
  notify(`${photo.name} was taken off the page.`, { key: "removed", mild: true, action: { label: "Undo", run } });
}

function step(by) {
  const { photos } = album;
  if (chosen) choose(photos.at((photos.indexOf(chosen) + by) % photos.length));
}

function save(photo, options) {
  album.act(photo, "save", { strength: photo.strength, ...options });
}

function override() {
  const size = $("blur-size");
  if (size.reportValidity()) act("override", { force: $("force").checked, blur_size: size.value });
}

const add = (files) => uploads.add(files, choose);
const openFiles = () => $("files").click();
connect(viewer, (window) => act("mark", window), {
  o: openFiles,
  d: () => $("download").click(),
  s: () => chosen?.target && $("save").click(),
  n: () => step(1),
  p: () => step(-1),
});
uploads.acceptDrops(add);
$("add").onclick = $("choose").onclick = openFiles;
$("files").onchange = ({ target }) => {
  add([...target.files]);
  target.value = "";
};

for (const action of ["pause", "resume", "retry"]) $(action).onclick = () => act(action);
$("correct").onclick = () => act("override", { force: true });
// A length implies "Sharpen anyway", so that unticking this is the one way back to automatic.
$("blur-size").oninput = () => ($("force").checked = true);
$("blur-size").onchange = override;
$("force").onchange = ({ target }) => {
  if (!target.checked) $("blur-size").value = "";
  override();
};

$("download").onclick = () => chosen && downloads.order(chosen);
$("download-all").onclick = () => added().forEach((photo) => downloads.order(photo));
$("save").onclick = () => save(chosen);
$("replace").onclick = () => save(chosen, { overwrite: true });
$("save-all").onclick = () => inShoot().forEach((photo) => save(photo));
$("save-changed").onclick = () => inShoot().forEach((photo) => save(photo, { only_changed: true }));
$("format").onchange = ({ target }) => album.keepChoices(Object.assign(chosen, { suffix: target.value }));
$("strength").onchange = () => album.keepChoices(chosen);
$("strength").oninput = ({ target }) => {
  chosen.strength = target.value / 100;
  render([chosen]);
  viewer.draw();
};

addEventListener("beforeunload", (event) => {
  const isSending = uploads.isAdding() || album.photos.some(({ pending }) => pending);
  if (isSending || downloads.isWaiting()) event.preventDefault();
});

album.listen(follow);
album.follow(() => {
  withdraw("removed");
  uploads.reportCutOff();
  downloads.start(render);
});
