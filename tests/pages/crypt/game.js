// A maze whose faults all lie behind a door, which needs the key from its far end. With MENDED it has none.
const MENDED = false;
const MAP = [
  "#########################",
  "#@....#.....#...#.......#",
  "#####.#.###.#.#.#.#####.#",
  "#.....#.#.#...#...#...#.#",
  "#.#####.#.#########.#.#.#",
  "#.......#.....#.....#...#",
  "###.#######.#.#.#########",
  "#...#.......#.#........K#",
  "#D#######################",
  "#.......#.......#.......#",
  "#######.#.#####.#.###.#.#",
  "#.......#.#.P.#...#C..#.#",
  "#.#######.#.#######.L##.#",
  "#.................###T#.#",
  "#.###############.###.#.#",
  "#......A#.........#E....#",
  "#########################",
];
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const pen = view.getContext("2d");
let hero, gold, torchCount, hasKey, hasCoin, isTrapped, isOver;

function newGame() {
  hero = { x: 1, y: 1 };
  [gold, torchCount, hasKey, hasCoin, isTrapped, isOver] = [0, 3, false, true, false, false];
  message.textContent = "";
}

function use(tile) {
  if (tile === "A") gold += MENDED ? 0 : hero.offering.value;
  if (tile === "L" && !MENDED) hasCoin = true;
  if (tile === "T" && !MENDED) torchCount = Number(undefined);
}

function showCredits() {
  message.textContent = "Made for a test";
}

addEventListener("keydown", ({ key }) => {
  if (isOver || isTrapped) return;
  if (key === " ") use(MAP[hero.y][hero.x]);
  const [dx, dy] = MOVES[key] ?? [0, 0];
  const tile = MAP[hero.y + dy][hero.x + dx];
  if (tile === "#" || (tile === "D" && !hasKey)) return;
  hero = { x: hero.x + dx, y: hero.y + dy };
  if (tile === "K") hasKey = true;
  if (tile === "C" && hasCoin) [gold, hasCoin] = [gold + 1, false];
  if (tile === "P" && !MENDED) isTrapped = true;
  if (tile === "E") [isOver, message.textContent] = [true, "You win"];
});

let frame = 0;
(function draw() {
  pen.fillStyle = "#14121c";
  pen.fillRect(0, 0, 500, 340);
  const colours = { "#": "#554", K: !hasKey && "#fd0", D: !hasKey && "#a52", C: hasCoin && "#fa0", E: "#0a6" };
  MAP.forEach((row, y) => [...row].forEach((tile, x) => {
    if (!colours[tile]) return;
    pen.fillStyle = colours[tile];
    pen.fillRect(20 * x, 20 * y, 20, 20);
  }));
  pen.fillStyle = `hsl(30 90% ${40 + (frame++ % 23)}%)`; // a flickering torch
  pen.fillRect(482, 2, 16, 16);
  if (hero) {
    pen.fillStyle = "#6cf";
    pen.fillRect(20 * hero.x + 2, 20 * hero.y + 2, 16, 16);
    if (score.textContent !== `${gold}`) score.textContent = gold;
    if (torches.textContent !== `${torchCount}`) torches.textContent = torchCount;
  }
  setTimeout(draw, 100);
})();
newGame();
