// Follows the text that a game draws on its canvases.

const MAX_DRAWN_TEXTS = 200;
const STALE_TEXT_MS = 250;
const drawnTexts = new WeakMap();

// Returns the lines that a canvas shows. Text that was drawn on every frame is gone once frames are drawn without it.
function linesOn(canvas) {
  const { entries = [], lastDrawn } = drawnTexts.get(canvas) ?? {};
  const isShown = ({ isRedrawn, time }) => !isRedrawn || lastDrawn - time <= STALE_TEXT_MS;
  return entries.filter(isShown).flatMap(({ lines }) => lines);
}

function watchDrawnText(win) {
  const add = (canvas, lines, x, y) => {
    const time = win.performance.now();
    const { entries = [] } = drawnTexts.get(canvas) ?? {};
    const isReplaced = (entry) => entry.x === x && entry.y === y && (entry.time < time || `${entry.lines}` === `${lines}`);
    const isRedrawn = entries.some((entry) => isReplaced(entry) && entry.time < time && time - entry.time < STALE_TEXT_MS);
    const kept = entries.filter((entry) => !isReplaced(entry)).slice(-MAX_DRAWN_TEXTS);
    drawnTexts.set(canvas, { entries: [...kept, { lines, x, y, time, isRedrawn }], lastDrawn: time });
  };
  const cover = (canvas, [x, y, width, height], erases) => {
    const texts = drawnTexts.get(canvas);
    if (!texts) return;
    const isInside = (entry) => entry.x >= x && entry.x <= x + width && entry.y >= y && entry.y <= y + height;
    if (width >= 0.9 * canvas.width && height >= 0.9 * canvas.height) drawnTexts.delete(canvas);
    else if (erases) texts.entries = texts.entries.filter((entry) => !isInside(entry));
    else texts.lastDrawn = win.performance.now();
  };
  for (const { prototype } of [win.CanvasRenderingContext2D, win.OffscreenCanvasRenderingContext2D]) {
    beforeCalling(prototype, ["fillText", "strokeText"], ({ canvas }, [text, x, y]) => add(canvas, [`${text}`], x, y));
    beforeCalling(prototype, ["fillRect", "clearRect"], ({ canvas }, box, name) => cover(canvas, box, name === "clearRect"));
    beforeCalling(prototype, ["drawImage"], ({ canvas }, [source, ...numbers]) => {
      const box = numbers.length === 2 ? [...numbers, source?.width, source?.height] : numbers.slice(-4);
      const lines = drawnTexts.has(source) ? linesOn(source) : [];
      cover(canvas, box, false);
      if (lines.length && source !== canvas) add(canvas, lines, box[0], box[1]);
    });
  }
  afterSetting(win.HTMLCanvasElement.prototype, "width", (canvas) => drawnTexts.delete(canvas));
  // WebGL engines draw each label on a canvas of its own, and upload that.
  const labels = new WeakMap();
  let labelCount = 0;
  for (const { prototype } of [win.WebGLRenderingContext, win.WebGL2RenderingContext].filter(Boolean)) {
    beforeCalling(prototype, ["texImage2D", "texSubImage2D"], ({ canvas }, args) => {
      const source = args.at(-1);
      if (!drawnTexts.has(source)) return;
      if (!labels.has(source)) labels.set(source, labelCount++);
      add(canvas, linesOn(source), labels.get(source), 0);
      drawnTexts.get(canvas).entries.at(-1).isRedrawn = false;
    });
  }
}
