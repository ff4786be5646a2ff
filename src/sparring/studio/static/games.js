// Board games against an agent. The server plays the moves and returns the board, so no rules are here.

import { $, api, element, fillOptions } from "./common.js";

const PIECES = ["#dc3c32", "#f5c828", "#19a463", "#7a5195", "#56b4e9", "#333333"];
const signed = (value) => `${value < 0 ? "" : "+"}${value.toFixed(2)}`;
// Boards number the second side's pieces 2 or -1.
const colourOf = (cell) => PIECES[(cell > 0 ? cell - 1 : -cell) % PIECES.length];

export class Games {
  constructor() {
    this.form = $("#game-choices");
    this.requests = 0;
    this.form.onchange = ({ target }) => {
      if (target.name === "game") fillOptions(this.form.player, this.players[target.value]);
      return ["view", "think_ms"].includes(target.name) ? this.update() : this.newGame();
    };
    $("#new-game").onclick = () => this.newGame();
    $("#hint").onclick = () => this.update(true);
    $("#take-back").onclick = () => {
      this.history.length = this.history.findLastIndex((move) => move.isYours);
      return this.update();
    };
  }

  async enter() {
    this.players = await api("boards");
    fillOptions(this.form.game, Object.keys(this.players));
    fillOptions(this.form.player, this.players[this.form.game.value]);
    if (!this.history) await this.newGame();
  }

  leave() {}

  newGame() {
    [this.history, this.seed] = [[], Math.floor(Math.random() * 2 ** 31)];
    return this.update();
  }

  ask(thinks) {
    const { game, player, think_ms } = this.form;
    const moves = this.history.map((move) => move.action);
    return api("board", {}, { game: game.value, player: player.value, seed: this.seed, moves, think_ms: thinks ? Number(think_ms.value) : null });
  }

  // Shows the position, and lets the agent move until it is the person's turn. A newer update takes over.
  async update(wantsHint = false) {
    const request = ++this.requests;
    $("#grid").inert = $("#other-moves").inert = true;
    $("#game-status").textContent ||= "Preparing…";
    for (;;) {
      let position = await this.ask(false);
      if (request !== this.requests) return;
      const isYours = position.side === Number(this.form.side.value);
      this.draw(position, isYours);
      if (position.ended || (isYours && !wantsHint && !this.form.view.checked)) return;
      position = await this.ask(true);
      if (request !== this.requests) return;
      if (isYours) return this.draw(position, true, wantsHint);
      const { best, value } = position.analysis;
      this.history.push({ ...position.moves.find((move) => move.action === best), value });
    }
  }

  play(move) {
    this.history.push({ ...move, isYours: true });
    return this.update();
  }

  draw({ cells, observation, moves, ended, winner, analysis }, isYours, showsHint = false) {
    const side = Number(this.form.side.value);
    const outcome = winner === null ? "The game is over, with no winner." : winner === side ? "You win." : "You lose.";
    $("#game-status").textContent = ended ? outcome : isYours ? "Your move." : "It is thinking…";
    $("#take-back").disabled = !this.history.some((move) => move.isYours);
    $("#hint").disabled = $("#grid").inert = $("#other-moves").inert = ended || !isYours;
    const last = this.history.at(-1);
    const opinions = [
      observation !== null && `The player to move sees ${JSON.stringify(observation)}.`,
      this.form.view.checked && last?.value != null && `It valued its last move at ${signed(last.value)}, for itself.`,
      analysis?.value != null && `It values your position at ${signed(analysis.value)}, from -1 to +1.`,
    ];
    $("#game-view").textContent = opinions.filter(Boolean).join(" ");

    const button = (move, text = "") => {
      const found = analysis?.actions.find((each) => each.action === move.action);
      const made = element("button", { onclick: () => this.play(move), ariaLabel: `Play ${move.action}` }, text);
      if (this.form.view.checked && found?.value != null) made.append(` ${signed(found.value)}`);
      if (found?.visits) made.title = `${found.visits} visits`;
      made.classList.toggle("best", showsHint && move.action === analysis.best);
      return made;
    };
    const at = (move, row, column) => move?.place?.[0] === row && move.place[1] === column;
    // Where pieces fall, each action is a column, and a click anywhere in it counts.
    const fallsInColumns = moves.every((move) => move.place?.[1] === move.action);
    const grid = (cells ?? []).flatMap((line, row) =>
      line.map((cell, column) => {
        const move = moves.find((each) => at(each, row, column));
        const inColumn = fallsInColumns && moves.find((each) => each.action === column);
        const made = move ? button(move) : element("button", { disabled: !inColumn, tabIndex: -1, onclick: () => this.play(inColumn) });
        made.ariaLabel ??= `Row ${row + 1}, column ${column + 1}: ${cell ? `piece ${cell}` : "empty"}`;
        if (cell) made.style.setProperty("--piece", colourOf(cell));
        made.classList.toggle("last", at(last, row, column));
        return made;
      }),
    );
    $("#grid").style.cssText = `--rows: ${cells?.length ?? 1}; --columns: ${cells?.[0].length ?? 1}`;
    $("#grid").replaceChildren(...grid);
    $("#other-moves").replaceChildren(...moves.filter((move) => !move.place).map((move) => button(move, `${move.action}`)));
  }
}
