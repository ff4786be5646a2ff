// Replaces the time, randomness and storage of a game's window, before its first script runs.

const FONT_FILE = /\.(woff2?|[ot]tf|eot)\b/; // we fetch even those that the game never uses
const FIRST_DATE = Date.UTC(2024, 0, 1, 12);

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
  // Results arrive in the order in which they were asked for, since a game may depend on it.
  let last = Promise.resolve();
  const inOrder = (begin) => {
    const result = last.then(begin);
    last = result.catch(() => {}).then(nextTask);
    return clock.waitFor(result);
  };
  const ordered = (call, ...args) => {
    const result = call(...args);
    result.catch(() => {}); // it is rejected again in its turn
    return win.Promise.resolve(inOrder(() => result));
  };
  for (const [owner, names] of slow) for (const name of names) wrap(owner, name, ordered);
  const blocking = new WeakSet();
  beforeCalling(win.XMLHttpRequest.prototype, ["open"], (request, args) => (args.length > 2 && !args[2] ? blocking.add(request) : blocking.delete(request)));
  wrap(win.XMLHttpRequest.prototype, "send", function (send, body) {
    if (blocking.has(this) || this.readyState !== this.OPENED) return send(body);
    inOrder(() => {
      if (this.readyState !== this.OPENED) return;
      send(body);
      return firstOf(this, "loadend");
    });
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
  wrap(media, "load", function (load) {
    load();
    if (!isHidden && this.src) clock.waitFor(Promise.race([firstOf(this, "canplaythrough", "error"), realSleep(2000)]));
  });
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

function shimWebgl(win, copy, isOffered) {
  wrap(win.HTMLCanvasElement.prototype, "getContext", (get, kind, options) => {
    if (!kind.includes("webgl")) return get(kind, options);
    copy.hasAskedForWebgl = true;
    return isOffered ? get(kind, { ...options, preserveDrawingBuffer: true }) : null; // or it reads back black
  });
}

// Returns the innermost line of the game's own files that is on the stack.
function callingLine() {
  return new Error().stack.split("\n").find((line) => /https?:/.test(line))?.trim() ?? "";
}

// These would fail, since no event here comes from a person, and the game would be blamed for it.
function shimPermissions(win) {
  for (const name of ["requestPointerLock", "requestFullscreen"]) win.Element.prototype[name] = async () => {};
}

function shimIncidents(win, copy) {
  const describe = (error) => `${error?.stack ?? error}`.split("\n").slice(0, 2).map((line) => line.trim()).join(" ");
  const report = (error) => copy.report("error", (copy.thrown = describe(error)));
  win.addEventListener("error", (event) => report(event.error ?? event.message));
  win.addEventListener("unhandledrejection", (event) => report(event.reason));
  const log = (title, parts) => copy.report("error", `${title} ${parts.map(describeLogged).join(" ")} ${callingLine()}`);
  const describeLogged = (part) => (typeof part === "object" && part ? (part.message ?? "(an object)") : String(part));
  win.console.error = (...parts) => log("console.error:", parts);
  win.console.assert = (holds, ...parts) => void (holds || log("Assertion failed:", parts));
  const reportMissing = (entries) => {
    for (const { name, responseStatus } of entries) {
      if (responseStatus >= 400 && !FONT_FILE.test(name)) copy.report("error", `${name.split("?")[0]} is missing (HTTP ${responseStatus})`);
    }
  };
  const requests = new win.PerformanceObserver((list) => reportMissing(list.getEntries()));
  requests.observe({ type: "resource" });
  copy.afterEachStep.push(() => reportMissing(requests.takeRecords()));
  for (const [name, answer] of [["alert"], ["confirm", true], ["prompt", ""], ["print"], ["open", null]]) {
    win[name] = (text) => {
      if (copy.isPlaying) copy.dialog = copy.win.sparring.dialog = `${name}(${JSON.stringify(text ?? "")})`;
      if (/\bNaN\b/.test(text)) copy.report("not-a-number", `a dialog shows ${JSON.stringify(text)}`);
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
  shimWebgl(win, copy, setup.webgl);
  shimPainting(win, copy, setup);
  shimPermissions(win);
  shimIncidents(win, copy);
}
