// Saves the cost of painting a page that nobody looks at.

// How much of a page is drawn. At the first level the page is hidden, and its canvases do nothing at all.
const [DRAWS_NOTHING, DRAWS_NO_PIXELS, DRAWS_ALL] = [0, 1, 2];
const PAINTING = ["drawImage", "fillRect", "strokeRect", "clearRect", "fill", "stroke", "fillText", "strokeText", "putImageData"];
// A canvas records these too until it is painted, so on a hidden page it would keep them for ever.
const STATE_CHANGES = ["save", "restore", "clip", "translate", "rotate", "scale", "transform", "setTransform", "resetTransform"];

// Skips the drawing on the page's 2D canvases, and calls `needs(level)` if the game reads what that would have changed.
function skipDrawing(win, needs, { draws, follows_text }) {
  const context = win.CanvasRenderingContext2D.prototype;
  const skipped = (win.top.skippedCanvases ??= new WeakSet()); // frames can pass canvases to each other
  const restored = new WeakSet();
  const checkCanvas = (canvas) => skipped.has(canvas) && needs(DRAWS_ALL);
  const checkSources = (_, args) => args.forEach(checkCanvas);
  beforeCalling(context, ["getImageData"], (canvasContext) => checkCanvas(canvasContext.canvas));
  beforeCalling(win.HTMLCanvasElement.prototype, ["toDataURL", "toBlob", "captureStream"], checkCanvas);
  beforeCalling(win, ["createImageBitmap"], checkSources);
  for (const { prototype } of [win.CanvasRenderingContext2D, win.OffscreenCanvasRenderingContext2D]) {
    beforeCalling(prototype, ["drawImage", "createPattern"], checkSources);
  }
  for (const { prototype } of [win.WebGLRenderingContext, win.WebGL2RenderingContext].filter(Boolean)) {
    beforeCalling(prototype, ["texImage2D", "texSubImage2D"], checkSources);
  }

  if (draws === DRAWS_NOTHING) watchSkippedState(context, skipped, restored, () => needs(DRAWS_NO_PIXELS));

  for (const name of draws === DRAWS_NOTHING ? [...PAINTING, ...STATE_CHANGES] : PAINTING) {
    const draw = context[name];
    // A picture that is missing or broken goes to the browser, which may throw.
    function skipPicture(picture) {
      if (!(picture?.naturalWidth ?? picture?.width)) draw.apply(this, arguments);
    }
    context[name] = function () {
      if (!this.canvas.isConnected) return draw.apply(this, arguments); // such a canvas is drawn to be read
      skipped.add(this.canvas);
      if (name === "restore") restored.add(this);
      const skip = name === "drawImage" ? skipPicture : () => {};
      if (!follows_text) this[name] = skip; // which is quicker, but goes round every hook
      skip.apply(this, arguments);
    };
  }
}

function watchSkippedState(context, skipped, restored, needsPainting) {
  const geometry = ["getTransform", "isPointInPath", "isPointInStroke"];
  beforeCalling(context, geometry, ({ canvas }) => skipped.has(canvas) && needsPainting());
  // After a skipped `restore`, the font and the other settings may be wrong.
  const checkSettings = (canvasContext) => restored.has(canvasContext) && needsPainting();
  beforeCalling(context, ["measureText", "getLineDash"], checkSettings);
  for (const [name, { get, set }] of Object.entries(Object.getOwnPropertyDescriptors(context))) {
    if (!set) continue;
    define(context, name, function () {
      checkSettings(this);
      return get.call(this);
    }, set);
  }
}

// Calls `needsPainting` if the game uses what Chromium withholds from a hidden page: observers of layout, and media files.
function watchHiddenPage(win, needsPainting) {
  for (const { prototype } of [win.ResizeObserver, win.IntersectionObserver]) beforeCalling(prototype, ["observe"], needsPainting);
  beforeCalling(win.HTMLMediaElement.prototype, ["play", "load"], needsPainting);
  // Media inside a template only holds data. A script may be about to put it there, so the check waits for it.
  const checkMedia = (element) => {
    if (element instanceof win.HTMLMediaElement) queueMicrotask(() => element.closest("template") || needsPainting());
    return element;
  };
  win.Audio = new Proxy(win.Audio, { construct: (...args) => checkMedia(Reflect.construct(...args)) });
  wrap(win.Document.prototype, "createElement", (create, ...args) => checkMedia(create(...args)));
  beforeCalling(win.EventTarget.prototype, ["addEventListener"], checkMedia);
  win.addEventListener("DOMContentLoaded", () => win.document.querySelectorAll("audio, video").forEach(checkMedia));
}

// `draw = false` must not change a game. One that could notice is played again from the start, at a higher level.
function shimPainting(win, copy, setup) {
  const needs = (level) => level > setup.draws && (copy.neededDrawing = Math.max(level, copy.neededDrawing ?? 0));
  if (setup.draws < DRAWS_ALL) skipDrawing(win, needs, setup);
  if (setup.is_hidden) watchHiddenPage(win, () => (copy.neededDrawing ||= Math.max(setup.draws, DRAWS_NO_PIXELS)));
}
