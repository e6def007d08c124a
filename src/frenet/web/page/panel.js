// Everything beside the picture that describes the chosen photo.
// Its parts keep their size whatever they say, so that no control moves from under the pointer.

import { $, fromTemplate, onSingleClick, setText } from "./dom.js";
import { capitalised, delivery, facts, formatName, isBusy, isOverridden, percent, verdict } from "./words.js";

/** The controls that the user edits are filled on turning to a photo. */
export function fillControls(photo) {
  $("strength").value = 100 * photo.strength;
  $("format").replaceChildren(...photo.suffixes.map((suffix) => new Option(formatName(suffix), suffix)));
  $("format").value = photo.suffix;
  $("format").hidden = photo.suffixes.length < 2;
  $("save").hidden = !photo.target;
  $("download").classList.toggle("primary", !photo.target);
  fillOverrides(photo);
}

function fillOverrides(photo) {
  $("force").checked = isOverridden(photo);
  $("blur-size").value = photo.blurSize ?? "";
}

export function updatePanel(photo, downloads, unmark) {
  const [heading, explanation] = verdict(photo);
  const { state, saved } = photo;
  const failed = state === "failed";
  setText($("verdict"), heading);
  setText($("explanation"), explanation);
  setText($("facts"), facts(photo));
  setText($("stage-message"), failed ? `${photo.name}: ${photo.error}` : "Opening…");
  setText($("strength-value"), percent(photo.strength));
  setText($("delivery"), delivery(photo, downloads));

  $("stage-message").hidden = Boolean(photo.size);
  $("compare").hidden = !photo.size;
  $("progress").hidden = state === "done" || failed;
  $("progress").value = photo.progress;
  $("pause").hidden = !isBusy(photo);
  $("resume").hidden = state !== "paused";
  $("retry").hidden = !failed;
  $("correct").hidden = state !== "done" || photo.blur?.verdict !== "defocused";
  $("replace").hidden = photo.saving || !saved?.replaceable;
  $("strength").disabled = photo.measured && !photo.corrects;
  $("download").disabled = $("save").disabled = failed;
  $("force").disabled = $("blur-size").disabled = photo.blind;
  $("mark").disabled = photo.blind || !photo.size;
  if (!photo.pending && document.activeElement !== $("blur-size")) fillOverrides(photo);
  updateRegions(photo.regions, unmark);
}

function updateRegions(regions, unmark) {
  const list = $("regions");
  while (list.children.length > regions.length) list.lastElementChild.remove();
  regions.forEach(({ window, blur }, index) => {
    const row = list.children[index] ?? list.appendChild(fromTemplate("region"));
    setText(row.querySelector("span"), `${index + 1}. ${blur ? capitalised(blur.reason) : "Not measured yet"}`);
    onSingleClick(row.querySelector("button"), () => unmark(window));
  });
}
