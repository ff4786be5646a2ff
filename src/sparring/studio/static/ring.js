// Draws the fight. The figures are interpolated between the poses that the rules give.

import { drawFigures, figureOf, stroke } from "./stage.js";

const GLIDE_MS = 22;
const [WIDTH, HEIGHT] = [660, 360];

export class Ring {
  scene = { fighters: null, names: ["", ""], isHuman: [], thoughts: [], banner: "" };
  figures = null;

  constructor(canvas, art) {
    Object.assign(this, { art, pen: canvas.getContext("2d"), backdrop: Object.assign(new Image(), { src: "rooftop.png" }) });
  }

  draw(ms) {
    const { pen, art, scene } = this;
    pen.setTransform(2, 0, 0, 2, -2 * art.left, 0);
    if (this.backdrop.complete) pen.drawImage(this.backdrop, art.left, 0, WIDTH, HEIGHT);
    if (scene.fighters) {
      const share = this.figures ? 1 - Math.exp(-ms / GLIDE_MS) : 1;
      this.figures = scene.fighters.map((row, seat) => {
        const figure = figureOf(art, row);
        const before = this.figures?.[seat].joints ?? figure.joints;
        return { ...figure, joints: figure.joints.map((joint, index) => joint.map((to, axis) => to + (1 - share) * (before[index][axis] - to))) };
      });
      for (const [, x] of scene.fighters) stroke(pen, x - 22, art.floor + 3, x + 22, art.floor + 3, 4, [44, 38, 56]);
      drawFigures(pen, art, this.figures);
      const isAlone = scene.isHuman[0] !== scene.isHuman[1];
      scene.fighters.forEach(([, x, y, , life], seat) => {
        this.write(isAlone && scene.isHuman[seat] ? "You ▾" : `${seat + 1}`, x, y - 150, 11, "center");
        this.write(`${seat + 1}  ${scene.names[seat]}   ${life}`, seat ? 605 : -5, 47, 12, seat ? "right" : "left", 290);
        if (scene.thoughts[seat]) this.drawEstimates(scene.thoughts[seat], seat ? 435 : -5);
      });
      this.write(scene.clock, 300, 30, String(scene.clock).length > 3 ? 11 : 17, "center");
    }
    this.write(scene.banner, 300, 150, 28, "center", 600);
  }

  drawEstimates({ value, actions }, x) {
    const { pen } = this;
    pen.fillStyle = "#0b0d1caa";
    pen.fillRect(x, 56, 170, 22 + 14 * actions.length);
    const title = value === null ? "A script, with no values" : `Value of this moment: ${value >= 0 ? "+" : "−"}${Math.abs(value).toFixed(2)}`;
    this.write(title, x + 6, 69, 10, "left");
    actions.forEach(([name, probability], row) => {
      pen.fillStyle = "#f5a13c66";
      pen.fillRect(x + 4, 75 + 14 * row, 162 * probability, 12);
      this.write(name, x + 6, 84.5 + 14 * row, 9.5, "left", 128);
      if (value !== null) this.write(`${Math.round(100 * probability)}%`, x + 164, 84.5 + 14 * row, 9.5, "right");
    });
  }

  write(text, x, y, size, textAlign, widest) {
    Object.assign(this.pen, { font: `600 ${size}px system-ui`, textAlign, fillStyle: "#fff", strokeStyle: "#0b0d1c", lineJoin: "round" });
    this.pen.lineWidth = size / 5;
    this.pen.strokeText(text, x, y, widest);
    this.pen.fillText(text, x, y, widest);
  }
}
