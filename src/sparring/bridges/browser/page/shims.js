// Replaces the time, randomness and storage of a game's window, before its first script runs.

const FIRST_DATE = Date.UTC(2024, 0, 1, 12);
// The calls that a canvas records until it is painted. One that is never painted would keep them for ever.
const DRAWING = [
  ...["drawImage", "fillRect", "strokeRect", "clearRect", "fill", "stroke", "fillText", "strokeText", "putImageData"],
  ...["save", "restore", "clip", "translate", "rotate", "scale", "transform", "setTransform", "resetTransform"],
];

// Replaces a method with `replacement(original, ...arguments)`.
function wrap(owner, name, replacement) {
  const original = owner[name];
  owner[name] = function (...args) {
    return replacement.call(this, (...passed) => original.apply(this, passed), ...args);
  };
}

function afterSetting(owner, name, react) {
  const { get, set } = Object.getOwnPropertyDescriptor(owner, name);
  Object.defineProperty(owner, name, { get, set(value) { set.call(this, value); react(this); }, configurable: true });
}

const define = (owner, name, get, set) => Object.defineProperty(owner, name, { get, set, configurable: true });

const firstOf = (target, ...types) =>
  new Promise((resolve) => types.forEach((type) => target.addEventListener(type, resolve, { once: true })));

function shimTime(win, clock) {
  const timer = (repeats) => (handler, delay, ...args) => {
    const callback = typeof handler === "function" ? () => handler.apply(win, args) : () => win.eval(handler);
    return clock.set(callback, Math.max(1, Math.trunc(delay) || 0), repeats);
  };
  win.setTimeout = timer(false);
  win.setInterval = timer(true);
  win.clearTimeout = win.clearInterval = win.cancelIdleCallback = (id) => clock.clear(id);
  win.requestIdleCallback = (callback) => clock.set(() => callback({ didTimeout: false, timeRemaining: () => 0 }), 1);
  win.requestAnimationFrame = win.webkitRequestAnimationFrame = (callback) => clock.onFrame(callback);
  win.cancelAnimationFrame = win.webkitCancelAnimationFrame = (id) => void clock.frameCallbacks.delete(id);
  win.performance.now = () => clock.now;
  define(win.document.timeline, "currentTime", () => clock.now);
  define(win.Event.prototype, "timeStamp", function () {
    return Object.defineProperty(this, "timeStamp", { value: clock.now }).timeStamp;
  });
  const now = (win.Date.now = () => FIRST_DATE + Math.floor(clock.now));
  win.Date = new Proxy(win.Date, {
    construct: (Real, args, target) => Reflect.construct(Real, args.length ? args : [now()], target),
    apply: (Real) => new Real(now()).toString(),
  });
}

function shimRandom(win, copy) {
  win.Math.random = () => copy.random();
  win.crypto.getRandomValues = (array) => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.forEach((_, index) => (bytes[index] = copy.random() * 256));
    return array;
  };
}

// Each copy has its own storage, cookies and databases, which a new episode finds empty.
function shimStorage(win, copy) {
  for (const name of ["localStorage", "sessionStorage"]) {
    const items = copy.stored[name];
    const methods = {
      getItem: (key) => items.get(String(key)) ?? null,
      setItem: (key, value) => void items.set(String(key), String(value)),
      removeItem: (key) => void items.delete(String(key)),
      clear: () => items.clear(),
      key: (index) => [...items.keys()][index] ?? null,
    };
    const storage = new Proxy({}, {
      get: (_, key) => (key === "length" ? items.size : (methods[key] ?? items.get(key))),
      set: (_, key, value) => methods.setItem(key, value) ?? true,
      deleteProperty: (_, key) => methods.removeItem(key) ?? true,
      has: (_, key) => key in methods || items.has(key),
      ownKeys: () => [...items.keys()],
      getOwnPropertyDescriptor: (_, key) =>
        items.has(key) ? { value: items.get(key), enumerable: true, configurable: true } : undefined,
    });
    define(win, name, () => storage);
  }
  const { cookies } = copy.stored;
  define(win.document, "cookie", () => [...cookies.values()].join("; "), (text) => {
    cookies.set(text.split("=")[0].trim(), text.split(";")[0].trim());
  });
  wrap(win.indexedDB, "open", (open, name, ...rest) => {
    copy.databases.add(`${copy.loadName} ${name}`);
    const request = open(`${copy.loadName} ${name}`, ...rest);
    copy.clock.waitFor(firstOf(request, "success", "error", "blocked"));
    return request;
  });
}

function shimLoading(win, clock) {
  const slow = [
    [win, ["fetch", "createImageBitmap"]],
    [win.Response.prototype, ["arrayBuffer", "blob", "json", "text"]],
    [win.HTMLImageElement.prototype, ["decode"]],
    [win.BaseAudioContext.prototype, ["decodeAudioData"]],
    [win.WebAssembly, ["compile", "instantiate", "compileStreaming", "instantiateStreaming"]],
    [win.FontFace.prototype, ["load"]],
  ];
  for (const [owner, names] of slow) {
    for (const name of names) wrap(owner, name, (call, ...args) => clock.waitFor(call(...args)));
  }
  wrap(win.XMLHttpRequest.prototype, "send", function (send, body) {
    send(body);
    if (this.readyState !== this.DONE) clock.waitFor(firstOf(this, "loadend"));
  });
  afterSetting(win.HTMLImageElement.prototype, "src", (image) => {
    if (image.loading !== "lazy" && image.getAttribute("src")) clock.waitFor(firstOf(image, "load", "error"));
  });
  afterSetting(win.HTMLScriptElement.prototype, "src", (script) => {
    const loaded = firstOf(script, "load", "error");
    clock.waitFor(nextTask().then(() => script.isConnected && !script.noModule && loaded));
  });
  // React and others put off their work with a message to themselves.
  wrap(win.MessagePort.prototype, "postMessage", (post, ...args) => void clock.waitFor(Promise.resolve(post(...args))));
}

// Sounds are silent. Each lasts its duration on the virtual clock, and then ends.
function shimSound(win, clock, isHidden) {
  const endings = new WeakMap();
  const stop = (sound) => clock.clear(endings.get(sound));
  const end = (sound, seconds) => {
    stop(sound);
    const finish = () => endings.delete(sound) && sound.dispatchEvent(new win.Event("ended"));
    endings.set(sound, Number.isFinite(seconds) ? clock.set(finish, Math.max(1, Math.round(seconds * 1000))) : 0);
  };
  const media = win.HTMLMediaElement.prototype;
  media.play = async function () {
    if (!isHidden && !this.readyState && !this.error && (this.src || this.querySelector("source"))) {
      this.preload = "auto";
      await clock.waitFor(Promise.race([firstOf(this, "loadedmetadata", "error"), realSleep(2000)]));
    }
    end(this, this.loop ? Infinity : this.duration || 0);
    for (const type of ["play", "playing"]) this.dispatchEvent(new win.Event(type));
  };
  media.pause = function () {
    stop(this);
    endings.delete(this);
  };
  define(media, "paused", function () { return !endings.has(this); });

  const wait = (when) => Math.max(0, (when ?? 0) - clock.now / 1000);
  win.AudioScheduledSourceNode.prototype.start = () => {};
  win.AudioScheduledSourceNode.prototype.stop = function (when) { end(this, wait(when)); };
  win.AudioBufferSourceNode.prototype.start = function (when, offset = 0, duration) {
    end(this, this.loop ? Infinity : wait(when) + (duration ?? (this.buffer?.duration ?? 0) - offset));
  };
  win.AudioContext = win.webkitAudioContext = class extends win.OfflineAudioContext {
    constructor() {
      super(2, 1, 44100);
      this.addEventListener("statechange", (event) => event.stopImmediatePropagation());
      this.startRendering(); // until it has finished, Chromium frees none of its nodes
    }
    get currentTime() { return clock.now / 1000; }
    get state() { return "running"; }
    async resume() {}
    async suspend() {}
    async close() {}
    createMediaElementSource() { return this.createGain(); }
  };
}

// Finding a page's animations costs a pass over its styles, so it is done only where they matter.
function shimAnimations(win, clock, areSeen) {
  const kinds = { CSSAnimation: ["animationend", "webkitAnimationEnd"], CSSTransition: ["transitionend", "webkitTransitionEnd"] };
  const startTimes = new WeakMap();
  const finish = (animation) => {
    if (animation.playState !== "paused") return; // it was cancelled
    const { target, pseudoElement } = animation.effect;
    const elapsedTime = animation.effect.getComputedTiming().activeDuration / 1000;
    const details = { bubbles: true, elapsedTime, pseudoElement: pseudoElement ?? "" };
    const names = { animationName: animation.animationName, propertyName: animation.transitionProperty };
    const Kind = names.animationName ? win.AnimationEvent : win.TransitionEvent;
    animation.finish();
    animation.dispatchEvent(new win.Event("finish"));
    for (const type of kinds[animation.constructor.name] ?? []) target.dispatchEvent(new Kind(type, { ...details, ...names }));
  };
  const mute = (event) => event.isTrusted && event.stopImmediatePropagation();
  const styles = new win.MutationObserver(() => (isStale = true));
  let isStale = true;
  let running = [];
  const follow = () => {
    if (isStale || styles.takeRecords().length) running = win.document.getAnimations();
    isStale = false;
    for (const animation of running) {
      if (!startTimes.has(animation) && animation.playState === "running") {
        startTimes.set(animation, clock.now);
        animation.pause();
        const { endTime } = animation.effect.getComputedTiming();
        if (Number.isFinite(endTime)) clock.set(() => finish(animation), endTime);
      }
      if (startTimes.has(animation) && animation.playState === "paused") animation.currentTime = clock.now - startTimes.get(animation);
    }
  };
  const watch = () => {
    isStale = true;
    styles.observe(win.document, { attributes: true, childList: true, subtree: true });
    clock.afterEachCallback.add(follow);
  };
  const types = Object.values(kinds).flat();
  for (const type of types) win.addEventListener(type, mute, true);
  wrap(win.EventTarget.prototype, "addEventListener", (listen, type, ...rest) => {
    if (types.includes(type)) watch();
    return listen(type, ...rest);
  });
  for (const name of ["onanimationend", "ontransitionend"]) afterSetting(win.HTMLElement.prototype, name, watch);
  wrap(win.Element.prototype, "animate", (animate, ...args) => {
    const animation = animate(...args);
    animation.addEventListener("finish", mute);
    watch();
    return animation;
  });
  win.addEventListener("DOMContentLoaded", () => win.document.querySelector("[onanimationend], [ontransitionend]") && watch());
  if (areSeen) watch();
}

function shimWebgl(win) {
  wrap(win.HTMLCanvasElement.prototype, "getContext", (get, kind, options) =>
    get(kind, kind.includes("webgl") ? { ...options, preserveDrawingBuffer: true } : options), // or it reads back black
  );
}

// Calls `notice(target, arguments)` before each call of these methods.
function beforeCalling(owner, names, notice) {
  for (const name of names) {
    wrap(owner, name, function (call, ...args) {
      notice(this, args);
      return call(...args);
    });
  }
}

// Skips the drawing on the page's 2D canvases, and calls `needsPainting` if the game reads what that would have changed.
function skipDrawing(win, needsPainting) {
  const context = win.CanvasRenderingContext2D.prototype;
  const skipped = (win.top.skippedCanvases ??= new WeakSet()); // frames can pass canvases to each other
  const restored = new WeakSet();
  const checkCanvas = (canvas) => skipped.has(canvas) && needsPainting();
  const checkSources = (_, args) => args.forEach(checkCanvas);
  beforeCalling(context, ["getImageData", "getTransform", "isPointInPath", "isPointInStroke"], (canvasContext) => checkCanvas(canvasContext.canvas));
  beforeCalling(win.HTMLCanvasElement.prototype, ["toDataURL", "toBlob", "captureStream"], checkCanvas);
  beforeCalling(win, ["createImageBitmap"], checkSources);
  for (const { prototype } of [win.CanvasRenderingContext2D, win.OffscreenCanvasRenderingContext2D]) {
    beforeCalling(prototype, ["drawImage", "createPattern"], checkSources);
  }
  for (const { prototype } of [win.WebGLRenderingContext, win.WebGL2RenderingContext].filter(Boolean)) {
    beforeCalling(prototype, ["texImage2D", "texSubImage2D"], checkSources);
  }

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

  for (const name of DRAWING) {
    const draw = context[name];
    // A picture that is missing or broken goes to the browser, which may throw.
    function skipPicture(picture) {
      if (!(picture?.naturalWidth ?? picture?.width)) draw.apply(this, arguments);
    }
    context[name] = function () {
      if (!this.canvas.isConnected) return draw.apply(this, arguments); // such a canvas is drawn to be read
      skipped.add(this.canvas);
      if (name === "restore") restored.add(this);
      this[name] = name === "drawImage" ? skipPicture : () => {};
      this[name](...arguments);
    };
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

// `draw = false` must not change a game. One that could notice is played again from the start, with painting.
function shimPainting(win, copy, setup) {
  const needsPainting = () => (copy.needsPainting = true);
  if (!setup.draws) skipDrawing(win, needsPainting);
  if (setup.is_hidden) watchHiddenPage(win, needsPainting);
}

function shimIncidents(win, copy) {
  const describe = (error) => `${error?.stack ?? error}`.split("\n").slice(0, 2).map((line) => line.trim()).join(" ");
  const report = (error) => copy.report("error", describe(error).replaceAll(`${location.origin}/`, ""));
  win.addEventListener("error", (event) => report(event.error ?? event.message));
  win.addEventListener("unhandledrejection", (event) => report(event.reason));
  for (const [name, answer] of [["alert"], ["confirm", true], ["prompt", ""], ["print"], ["open", null]]) {
    win[name] = (text) => {
      if (copy.isPlaying) copy.dialog = `${name}(${JSON.stringify(text ?? "")})`;
      return answer;
    };
  }
  // Many games end by loading their page again.
  win.navigation.addEventListener("navigate", (event) => {
    if ((copy.isPlaying || copy.isScripting) && !event.destination.sameDocument && win === copy.win) {
      event.preventDefault();
      copy.hasLeft = copy.isPlaying;
      copy.destination = event.destination.url.replace(`${location.origin}/`, "");
    }
  });
  define(win.document, "hidden", () => false);
  define(win.document, "visibilityState", () => "visible");
  win.document.hasFocus = () => true;
  for (const type of ["blur", "visibilitychange"]) {
    win.addEventListener(type, (event) => event.target instanceof win.Element || event.stopImmediatePropagation(), true);
  }
}

function shim(win, copy, setup) {
  shimTime(win, copy.clock);
  shimRandom(win, copy);
  shimStorage(win, copy);
  shimLoading(win, copy.clock);
  shimSound(win, copy.clock, setup.is_hidden);
  shimAnimations(win, copy.clock, setup.is_watched);
  shimWebgl(win);
  shimPainting(win, copy, setup);
  shimIncidents(win, copy);
}
