// Draws two fighters from the numbers that Python has worked out: a pose, a place, a facing and a life each.

function stroke(pen, x0, y0, x1, y1, radius, colour) {
  Object.assign(pen, { lineWidth: 2 * radius, lineCap: "round", strokeStyle: `rgb(${colour})` });
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.lineTo(x1 + 0.01, y1);
  pen.stroke();
}

function figureOf(art, [pose, x, y, facing, life]) {
  return { life, joints: art.poses[pose].map(([ahead, up]) => [x + facing * ahead, y - up]) };
}

function drawFigures(pen, art, figures) {
  for (const seat of [1, 0]) {
    const { joints, life } = figures[seat];
    for (const [start, end, radius, colour] of art.bones) {
      stroke(pen, ...joints[start], ...joints[end], radius, art.colours[seat][colour]);
    }
    const [outer, length] = seat ? [600, -270] : [0, 270];
    stroke(pen, outer, 24, outer + length, 24, 7, art.ground);
    if (life) stroke(pen, outer, 24, outer + (length * life) / 100, 24, 7, art.colours[seat][1]);
  }
}
