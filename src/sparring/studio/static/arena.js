// The arena: live rounds, their replays, and the ratings.

import { $, address, api, RequestSocket, element, fillOptions, isFighter, nextFrame, pause } from "./common.js";
import { Pads } from "./pads.js";
import { Ring } from "./ring.js";

const HUMAN = "human:";
const READY_MS = 700;
const MAX_REPLAYS = 100;

const displayName = (player) => player.replace(/^(human:|runs\/)/, "");

function verdict({ players, outcome }) {
  const [first, second] = players.map(displayName);
  return outcome === "drawn" ? `${first} and ${second} drew` : outcome === "won" ? `${first} beat ${second}` : `${second} beat ${first}`;
}

export class Arena {
  server = new RequestSocket("arena");
  round = null;
  replay = null;

  constructor(setup) {
    this.bots = setup.bots;
    this.ring = new Ring($("#stage"), setup.art);
    this.ring.scene.banner = "Choose two fighters";
    this.pads = new Pads(() => this.round, () => this.exchange(true));
    this.sides = [0, 1].map((seat) => this.addSide(seat));
    $("#sides").onsubmit = async (event) => {
      event.preventDefault();
      await (this.round ? this.stop("Stopped") : this.fight());
    };
    addEventListener("keydown", (event) => event.key === "Escape" && this.round && this.stop("Stopped"));
    $("#play").onclick = () => this.setPlaying(!this.replay.isPlaying);
    $("#scrubber").oninput = () => this.seek($("#scrubber").valueAsNumber);
    $("#back").onclick = () => this.seek($("#scrubber").valueAsNumber - 1);
    $("#forth").onclick = () => this.seek($("#scrubber").valueAsNumber + 1);
  }

  addSide(seat) {
    const side = $("#sides template").content.firstElementChild.cloneNode(true);
    const [player, name, delay] = side.querySelectorAll("select, input");
    $("#fight").before(side);
    $("span", side).textContent = `Fighter ${seat + 1}, ${seat ? "red" : "blue"}`;
    name.value = localStorage.getItem(`name ${seat}`) ?? (seat ? "Guest" : "You");
    name.onchange = () => localStorage.setItem(`name ${seat}`, name.value);
    player.onchange = () => {
      $(".agent", side).hidden = player.value === HUMAN;
      $(".person", side).hidden = player.value !== HUMAN;
    };
    fillOptions(player, [["A person", HUMAN], ...this.bots]);
    player.value = seat ? this.bots.at(-1) : HUMAN;
    player.onchange();
    const chosen = () => ({ player: player.value === HUMAN ? HUMAN + (name.value.trim() || `Player ${seat + 1}`) : player.value, delay_ms: +delay.value });
    return { player, chosen };
  }

  async enter() {
    const visit = (this.visit = {});
    this.animate(visit);
    const runs = (await api("runs")).filter(isFighter);
    for (const { player } of this.sides) fillOptions(player, [["A person", HUMAN], ...this.bots, ...runs.map(({ name }) => [displayName(name), name])]);
    await this.refresh();
  }

  leave() {
    this.visit = null;
    if (this.round) this.stop("Stopped");
  }

  async animate(visit) {
    for (let last = await nextFrame(); this.visit === visit; ) {
      const now = await nextFrame();
      this.exchange();
      if (this.replay?.isPlaying) this.showFrame(this.replay.position + (now - last) / this.replay.frame_ms);
      this.ring.draw(now - last);
      last = now;
    }
  }

  async fight() {
    const begin = this.sides.map((side) => side.chosen());
    const round = (this.round = { isHuman: begin.map(({ player }) => player.startsWith(HUMAN)) });
    this.replay = null;
    $("#transport").hidden = true;
    $("#fight").textContent = "Stop";
    $("#round").textContent = "Escape stops the round.";
    Object.assign(this.ring.scene, { banner: "Getting ready…", names: begin.map(({ player }) => displayName(player)) });
    $("#stage").focus({ focusVisible: false });
    const first = await this.ask(round, { begin });
    if (this.round !== round) return;
    this.ring.figures = null;
    this.show(first);
    this.ring.scene.banner = "Fight!";
    await pause(READY_MS);
    Object.assign(round, { isLive: true, unanswered: 0, sentAt: performance.now() });
    if (this.round === round) this.ring.scene.banner = "";
  }

  ask(round, message) {
    return this.server.ask(message).catch((error) => {
      if (this.round !== round) return; // it ended while this was on its way
      this.stop("");
      throw error;
    });
  }

  // At each frame, and at once for a key. A frame waits for earlier answers, so slow ones never build a queue.
  async exchange(isForKey) {
    const [round, now] = [this.round, performance.now()];
    if (!round?.isLive || (round.unanswered && !isForKey)) return;
    const message = { ms: now - round.sentAt, keys: this.pads.read(round.isHuman) };
    Object.assign(round, { unanswered: round.unanswered + 1, sentAt: now });
    const frame = await this.ask(round, message);
    round.unanswered--;
    if (this.round !== round) return;
    this.show(frame);
    if (!frame.ending) return;
    const winner = ["won", "lost"].indexOf(frame.ending.outcome);
    this.stop(winner < 0 ? "A draw" : `Winner: ${this.ring.scene.names[winner]}`);
    $("#round").textContent = `${verdict(frame.ending)}. The round is among the replays.`;
    await this.refresh();
  }

  show({ fighters, seconds, thoughts }) {
    Object.assign(this.ring.scene, { fighters, clock: `${Math.ceil(seconds)}`, thoughts: $("#overlay").checked ? thoughts : [] });
    $("#stage").ariaDescription = `Life: ${fighters[0][4]} against ${fighters[1][4]}`;
  }

  stop(banner) {
    this.round = null;
    this.ring.scene.banner = banner;
    $("#fight").textContent = "Fight";
    $("#round").textContent = "";
    $("#fight").focus();
  }

  async refresh() {
    const rounds = await api("rounds");
    const entry = (round) => element("button", { onclick: () => this.watch(round) }, verdict(round),
      element("small", {}, round.file.replace(/.*(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)\d\d-.*/, "$1-$2-$3 $4:$5")));
    $("#replays").replaceChildren(...rounds.slice(0, MAX_REPLAYS).map(entry));
    if (!rounds.length) $("#replays").append(element("p", { className: "empty" }, "Each finished round is saved here."));
    if (!$("#ratings").rows.length) $("#ratings").append(element("tr", {}, element("td", { className: "empty" }, "The bots are playing each other…")));
    const row = ({ player, rating, margin }) => element("tr", { className: player.startsWith(HUMAN) ? "person" : "" },
      element("td", {}, displayName(player), player.startsWith(HUMAN) && " (person)"),
      element("td", { className: "number" }, `${Math.round(rating)} ± ${Math.round(margin)}`));
    $("#ratings").replaceChildren(...(await api("ratings")).map(row));
  }

  async watch(round) {
    const replay = await api("round", { name: round.file });
    if (this.round) this.stop("");
    this.replay = replay;
    this.ring.figures = null;
    $("#scrubber").max = replay.frames.length - 1;
    $("#transport").hidden = false;
    $("#round").textContent = `Replay: ${verdict(round)}.`;
    $("#save-gif").href = address("export", { name: round.file, ending: ".gif" });
    Object.assign(this.ring.scene, { names: replay.players.map(displayName), thoughts: [], banner: "" });
    this.showFrame(0);
    this.setPlaying(true);
    $("#play").focus();
  }

  setPlaying(isPlaying) {
    if (isPlaying && this.replay.position >= this.replay.frames.length - 1) this.replay.position = 0;
    this.replay.isPlaying = isPlaying;
    $("#play").textContent = isPlaying ? "Pause" : "Play";
  }

  seek(position) {
    this.setPlaying(false);
    this.showFrame(position);
  }

  showFrame(wanted) {
    const { replay } = this;
    replay.position = Math.max(0, Math.min(wanted, replay.frames.length - 1));
    const frame = ($("#scrubber").value = Math.floor(replay.position));
    Object.assign(this.ring.scene, { fighters: replay.frames[frame], clock: ((frame * replay.frame_ms) / 1000).toFixed(2) });
    if (wanted >= replay.frames.length - 1) this.setPlaying(false);
  }
}
