// The maze being edited, with its history. It is kept in the browser, so a reload loses nothing.

import { pack, unpack } from "./common.js";

export const [EMPTY, WALL, START, GOAL, TRAP] = [0, 1, 2, 3, 4];
const MAX_UNDOS = 200;

export class Drawing {
  undos = [];
  redos = [];

  constructor(onChange) {
    this.onChange = onChange;
    const kept = JSON.parse(localStorage.getItem("drawing"));
    this.isNew = !kept;
    Object.assign(this, kept ? { ...kept, cells: unpack(kept.cells) } : Drawing.blank(19, 10));
    addEventListener("pagehide", () => this.isUnsaved && this.save());
  }

  static blank(width, height) {
    const cells = new Uint8Array(width * height);
    [cells[0], cells[cells.length - 1]] = [START, GOAL];
    return { width, height, cells };
  }

  packed() {
    return { width: this.width, height: this.height, cells: pack(this.cells) };
  }

  save() {
    localStorage.setItem("drawing", JSON.stringify(this.packed()));
    this.isUnsaved = false;
  }

  copy() {
    return { width: this.width, height: this.height, cells: this.cells.slice() };
  }

  // Call it before a change, or before a stroke of many.
  pushUndo() {
    this.undos = [...this.undos.slice(-MAX_UNDOS), this.copy()];
    this.redos = [];
  }

  setMaze(maze) {
    Object.assign(this, maze, { isUnsaved: true });
    this.onChange();
  }

  replace(maze) {
    this.pushUndo();
    this.setMaze({ ...maze, cells: typeof maze.cells === "string" ? unpack(maze.cells) : maze.cells });
  }

  stepHistory(from, to) {
    if (!from.length) return;
    to.push(this.copy());
    this.setMaze(from.pop());
  }

  undo() {
    this.stepHistory(this.undos, this.redos);
  }

  redo() {
    this.stepHistory(this.redos, this.undos);
  }

  resize(width, height) {
    const cells = new Uint8Array(width * height);
    for (let y = 0; y < Math.min(height, this.height); y++) {
      cells.set(this.cells.subarray(y * this.width, y * this.width + Math.min(width, this.width)), y * width);
    }
    this.replace({ width, height, cells });
  }

  // Every cell between two, with no diagonal gap, since a walker could slip through one.
  paintLine([x, y], [lastX, lastY], code) {
    const [across, down] = [Math.abs(lastX - x), Math.abs(lastY - y)];
    if (code === START) [x, y] = [lastX, lastY];
    for (let [doneX, doneY] = [0, 0]; ; ) {
      if (code === START && this.cells.includes(START)) this.cells[this.cells.indexOf(START)] = EMPTY;
      this.cells[y * this.width + x] = code;
      if (x === lastX && y === lastY) break;
      if ((doneX + 0.5) * down < (doneY + 0.5) * across) [x, doneX] = [x + Math.sign(lastX - x), doneX + 1];
      else [y, doneY] = [y + Math.sign(lastY - y), doneY + 1];
    }
    this.setMaze({});
  }
}
