// The virtual clock of one copy. It stands still until `advance` is called, and then runs as fast as the page computes.

const FRAMES_PER_SECOND = 60;
const MICROTASK_TURNS = 6;

const realSleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function nextTask() {
  const { port1, port2 } = new MessageChannel(); // a timer would be held back by 4 ms
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  });
}

class Clock {
  now = 0;
  origin = 0;
  timers = new Map();
  frameCallbacks = new Map();
  loading = new Set();
  afterEachCallback = new Set();
  lastId = 0;
  lastOrder = 0;
  hasFrameTimer = false;

  constructor(isPaced, onError) {
    this.isPaced = isPaced;
    this.onError = onError;
  }

  // Of two timers due together, the one that was set first fires first.
  set(callback, delay, repeats = false) {
    this.timers.set(++this.lastId, { callback, delay, repeats, due: this.now + delay, order: ++this.lastOrder });
    return this.lastId;
  }

  clear(id) {
    this.timers.delete(Number(id));
  }

  onFrame(callback) {
    if (!this.hasFrameTimer) {
      this.hasFrameTimer = true;
      this.frameTimer = this.set(() => this.drawFrame(), this.nextFrame() - this.now);
    }
    this.frameCallbacks.set(++this.lastId, callback);
    return this.lastId;
  }

  // Returns the next frame's time, rounded to an eighth of a millisecond, which floating point holds exactly.
  nextFrame() {
    const at = (frame) => this.origin + Math.floor((frame * 8000) / FRAMES_PER_SECOND) / 8;
    const frame = Math.floor(((this.now - this.origin) * FRAMES_PER_SECOND) / 1000) + 1;
    return at(frame) > this.now ? at(frame) : at(frame + 1);
  }

  drawFrame() {
    this.hasFrameTimer = false;
    const last = this.lastId;
    for (const [id, callback] of this.frameCallbacks) {
      if (id > last) break;
      this.frameCallbacks.delete(id);
      this.call(callback, this.now);
    }
  }

  // Frames and intervals count from here, so that an episode does not depend on when the last one ended.
  resetPhase() {
    this.origin = this.now = Math.ceil(this.now);
    for (const timer of this.timers.values()) if (timer.repeats) timer.due = this.now + timer.delay;
    if (this.hasFrameTimer) this.timers.get(this.frameTimer).due = this.nextFrame();
  }

  // What takes real time, such as loading a picture, takes none on this clock.
  waitFor(promise) {
    const settled = promise.then(() => {}, () => {}).then(nextTask).then(() => this.loading.delete(settled));
    this.loading.add(settled);
    return promise;
  }

  async advance(ms) {
    const end = this.now + ms;
    const realStart = performance.now() - this.now;
    for (;;) {
      for (let turn = 0; turn < MICROTASK_TURNS; turn++) await null; // lets the page's promises go on
      while (this.loading.size) await Promise.all(this.loading);
      for (const watcher of this.afterEachCallback) watcher();
      let id, next;
      for (const [eachId, each] of this.timers) {
        if (!next || each.due < next.due || (each.due === next.due && each.order < next.order)) {
          id = eachId;
          next = each;
        }
      }
      const isDue = next && next.due <= end;
      this.now = isDue ? Math.max(this.now, next.due) : end;
      if (this.isPaced && realStart + this.now > performance.now()) {
        await realSleep(realStart + this.now - performance.now());
      }
      if (!isDue) return;
      if (next.repeats) {
        next.due = this.now + next.delay;
        next.order = ++this.lastOrder;
      } else {
        this.timers.delete(id);
      }
      this.call(next.callback);
    }
  }

  call(callback, argument) {
    try {
      callback(argument);
    } catch (error) {
      this.onError(error);
    }
  }
}
