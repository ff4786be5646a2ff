// The arena: live rounds, their replays, and the ratings.

import { $, api, download, RequestSocket, element, fillOptions, isFighter, nextFrame, pause } from "./common.js";
import { Pads } from "./pads.js";
import { Ring } from "./ring.js";

const HUMAN = "human:";
const READY_MS = 700;
const REPLAYS_AT_ONCE = 100;
const COLOURS = ["blue", "red"];
const LEVEL_NAMES = ["beginner", "easy", "medium", "hard", "the champion"];

const isPerson = (player) => player.startsWith(HUMAN);
const displayName = (player) => player.replace(/^(human:|runs\/)/, "");
const withColours = (players) => players.map((player, seat) => `${displayName(player)} (${COLOURS[seat]})`);

function verdict({ players, outcome }) {
  const [first, second] = withColours(players);
  return outcome === "drawn" ? `${first} and ${second} drew` : outcome === "won" ? `${first} beat ${second}` : `${second} beat ${first}`;
}

export class Arena {
  server = new RequestSocket("arena");
  round = null;
  replay = null;
  shownReplays = REPLAYS_AT_ONCE;

  constructor(setup) {
    const levels = setup.levels.map((name, index) => [`Level ${index + 1}: ${LEVEL_NAMES[index]}`, name]);
    this.choices = [["A person", HUMAN], ...levels, ...setup.bots.filter((name) => !setup.levels.includes(name))];
    this.ring = new Ring($("#stage"), setup.art);
    this.ring.scene.banner = "Choose two fighters";
    this.pads = new Pads(() => this.round, () => this.exchange(true));
    this.sides = [0, 1].map((seat) => this.addSide(seat));
    $("#sides").onsubmit = async (event) => {
      event.preventDefault();
      await (this.round ? this.giveUp() : this.fight());
    };
    $("#fight").onclick = (event) => event.detail < 2; // the second click of a double click would undo the first
    addEventListener("keydown", (event) => event.key === "Escape" && this.round && this.giveUp());
    $("#save-gif").onclick = () => download(this.replay.file, ".gif");
    $("#play").onclick = () => this.setPlaying(!this.replay.isPlaying);
    $("#scrubber").oninput = () => this.seek($("#scrubber").valueAsNumber);
    $("#back").onclick = () => this.seek($("#scrubber").valueAsNumber - 1);
    $("#forth").onclick = () => this.seek($("#scrubber").valueAsNumber + 1);
  }

  addSide(seat) {
    const side = $("#sides template").content.firstElementChild.cloneNode(true);
    const [player, name, delay] = side.querySelectorAll("select, input");
    $("#fight").before(side);
    $("span", side).textContent = `Fighter ${seat + 1}, ${COLOURS[seat]}`;
    name.value = localStorage.getItem(`name ${seat}`) ?? (seat ? "Guest" : "You");
    name.onchange = () => localStorage.setItem(`name ${seat}`, name.value);
    player.onchange = () => {
      $(".agent", side).hidden = player.value === HUMAN;
      $(".person", side).hidden = player.value !== HUMAN;
    };
    fillOptions(player, this.choices);
    player.selectedIndex = seat;
    player.onchange();
    const chosen = () => ({ player: player.value === HUMAN ? HUMAN + (name.value.trim() || `Player ${seat + 1}`) : player.value, delay_ms: +delay.value });
    return { player, chosen };
  }

  async enter() {
    const visit = (this.visit = {});
    this.animate(visit);
    await this.listFighters();
    await this.refresh();
  }

  async listFighters() {
    const runs = (await api("runs")).filter(isFighter);
    for (const { player } of this.sides) fillOptions(player, [...this.choices, ...runs.map(({ name }) => [displayName(name), name])]);
  }

  leave() {
    this.visit = null;
    if (this.round) this.giveUp();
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
    const round = (this.round = { isHuman: begin.map(({ player }) => isPerson(player)) });
    const names = withColours(begin.map(({ player }) => player));
    const people = names.filter((_, seat) => round.isHuman[seat]);
    this.replay = null;
    $("#transport").hidden = true;
    $("#fight").textContent = "Stop";
    $("#round").textContent = people.length ? `Playing: ${people.join(" and ")}. Escape stops the round, and whoever is behind loses it.` : "Escape stops the round.";
    this.lockSides(true);
    Object.assign(this.ring.scene, { banner: "Getting ready…", names, isHuman: round.isHuman });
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
    this.stop(winner < 0 ? "A draw: only a knock-out wins" : `Winner: ${this.ring.scene.names[winner]}`);
    await this.announce(frame.ending);
  }

  async giveUp() {
    this.stop("Stopped");
    const { ending } = await this.server.ask({ stop: true });
    if (ending) await this.announce(ending);
  }

  async announce(ending) {
    if (!this.round) $("#round").textContent = `${verdict(ending)}. The round is among the replays.`;
    await this.refresh();
  }

  // A menu or a name that had the focus would take the game's keys.
  lockSides(isLocked) {
    for (const field of document.querySelectorAll(".side select, .side input")) field.disabled = isLocked;
  }

  show({ fighters, seconds, thoughts }) {
    Object.assign(this.ring.scene, { fighters, clock: `${Math.ceil(seconds)}`, thoughts: $("#overlay").checked ? thoughts : [] });
    $("#stage").ariaDescription = `Life: ${fighters[0][4]} against ${fighters[1][4]}`;
  }

  stop(banner) {
    this.round = null;
    this.ring.scene.banner = banner;
    this.lockSides(false);
    $("#fight").textContent = "Fight";
    $("#round").textContent = "";
    $("#fight").focus();
  }

  async refresh() {
    this.listReplays(await api("rounds"));
    if (!$("#ratings").rows.length) $("#ratings").append(element("tr", {}, element("td", { className: "empty" }, "Rating the bots…")));
    const ratings = await api("ratings");
    const points = ({ rating, margin }) => `${Math.round(rating)}${margin ? ` ± ${Math.round(margin)}` : ""}`;
    const row = (each) => element("tr", { className: isPerson(each.player) ? "person" : "" },
      element("td", {}, displayName(each.player), isPerson(each.player) && " (person)"),
      element("td", { className: "number" }, points(each)));
    $("#ratings").replaceChildren(...ratings.filter(({ rating }) => rating !== null).map(row));
    const card = (each) => element("p", {}, element("b", {}, `${displayName(each.player)}: ${each.rating === null ? "play a bot to get a rating" : points(each)}`),
      element("small", {}, `${each.record[0]} won, ${each.record[1]} drawn, ${each.record[2]} lost`),
      element("button", { onclick: ({ target }) => this.trainGhost(each.player, target) }, "Train my ghost"));
    const people = ratings.filter(({ player }) => isPerson(player));
    $("#people").replaceChildren(...people.map(card));
    $("#people").hidden = !people.length;
  }

  listReplays(rounds) {
    const entry = (round) => element("button", { onclick: () => this.watch(round) }, verdict(round),
      element("small", {}, round.file.replace(/.*(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)\d\d-.*/, "$1-$2-$3 $4:$5")));
    const showMore = () => {
      this.shownReplays += REPLAYS_AT_ONCE;
      this.listReplays(rounds);
    };
    const hidden = rounds.length - this.shownReplays;
    $("#replays").replaceChildren(...rounds.slice(0, this.shownReplays).map(entry));
    if (hidden > 0) $("#replays").append(element("button", { onclick: showMore }, `Show more (${hidden} older)`));
    if (!rounds.length) $("#replays").append(element("p", { className: "empty" }, "Each finished round is saved here."));
  }

  // A ghost is a run that imitates a person's rounds. Once it is trained, it takes the second seat.
  async trainGhost(player, button) {
    Object.assign(button, { disabled: true, textContent: "Training…" });
    try {
      const name = await api("ghost", { player }, {});
      while ((await api("runs")).some((run) => run.name === name && run.status === "running")) await pause(500);
      await this.listFighters();
      if (this.round) return;
      this.sides[1].player.value = name;
      this.sides[1].player.onchange();
      $("#round").textContent = `The ghost of ${displayName(player)} is now fighter 2. It learns best from 20 rounds or more.`;
    } finally {
      Object.assign(button, { disabled: false, textContent: "Train my ghost" });
    }
  }

  async watch(round) {
    const replay = await api("round", { name: round.file });
    if (this.round) await this.giveUp();
    this.replay = { ...replay, file: round.file };
    this.ring.figures = null;
    $("#scrubber").max = replay.frames.length - 1;
    $("#transport").hidden = false;
    $("#round").textContent = `Replay: ${verdict(round)}.`;
    Object.assign(this.ring.scene, { names: withColours(replay.players), isHuman: [], thoughts: [], banner: "" });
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
