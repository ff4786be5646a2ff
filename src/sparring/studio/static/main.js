import { Arena } from "./arena.js";
import { $, api, clearNotice, notify, ServerError } from "./common.js";
import { Games } from "./games.js";
import { Lab } from "./lab.js";
import { Runs } from "./runs.js";

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ServerError)) return;
  event.preventDefault();
  notify(event.reason.message);
});
$("#notice button").onclick = clearNotice;
addEventListener("keydown", (event) => event.key === "Escape" && clearNotice());

const setup = await api("setup");
const screens = { lab: new Lab(setup), arena: new Arena(setup), games: new Games(), runs: new Runs(setup) };
$("#workspace").textContent = setup.workspace;

function show() {
  const current = Object.hasOwn(screens, location.hash.slice(1)) ? location.hash.slice(1) : "lab";
  clearNotice();
  for (const [name, screen] of Object.entries(screens)) {
    $(`#${name}-screen`).hidden = name !== current;
    $(`nav [href="#${name}"]`).ariaCurrent = name === current ? "page" : null;
    if (name === current) screen.enter();
    else screen.leave();
  }
}

addEventListener("hashchange", show);
show();
