// The top page. It holds the copies of a game, a frame each, and plays them all in one call.

const MAX_WAIT_MS = 60_000;
const OFF_SCREEN = "-100000px";
const NO_CHANGE = -1;

class Copy {
  stored = { localStorage: new Map(), sessionStorage: new Map(), cookies: new Map() };
  databases = new Set();
  lastNumbers = [];

  constructor(number, setup, incidents) {
    Object.assign(this, { number, setup, incidents });
    this.box = document.body.appendChild(document.createElement("div"));
    this.moveOffScreen();
  }

  moveOffScreen() {
    this.box.style.cssText = this.setup.is_visible && !this.number ? "" : `top: ${OFF_SCREEN}`;
  }

  // sfc32, a small generator that passes the usual statistical tests.
  seed([low, high]) {
    let [a, b, c, count] = [0x9e3779b9, low, high, 1];
    this.random = () => {
      const sum = (a + b + count++) | 0;
      a = b ^ (b >>> 9);
      b = (c + (c << 3)) | 0;
      c = (((c << 21) | (c >>> 11)) + sum) | 0;
      return (sum >>> 0) / 2 ** 32;
    };
    for (let turn = 0; turn < 15; turn++) this.random();
  }

  report(kind, message) {
    if (!this.reported.has(message) && this.reported.size < 20) this.incidents.push([this.number, kind, message]);
    this.reported.add(message);
  }

  async start({ seed, given }) {
    const { reset, seats } = this.setup;
    const needsReload = this.hasLeft || this.dialog;
    Object.assign(this, { isPlaying: false, hasLeft: false, dialog: null, reported: new Set(), pressed: seats.map(() => []) });
    if (!this.win || !reset || needsReload) await this.load(seed);
    if (reset) {
      this.controls.releaseAll();
      for (const items of Object.values(this.stored)) items.clear();
      this.clock.resetPhase();
      this.seed(seed);
      await this.script(reset, given);
      // The page shows the last episode until it next draws.
      if (this.setup.settles_after_reset) await this.clock.advance(this.setup.settle_ms);
    }
    const scores = this.readScores();
    this.freshScores ??= scores;
    this.mayBeStale = scores.map((score, seat) => !seats[seat].score?.js && score === this.scores?.[seat]);
    [this.scores, this.firstScores] = [scores, [...scores]];
    Object.assign(this, { rewards: seats.map(() => 0), hasFallen: false, isOver: this.readers.over(1) !== 0 });
    this.isPlaying = true;
  }

  async load(seed) {
    const { address, window: [width, height], start, ready, seats, over, numbers } = this.setup;
    this.box.replaceChildren();
    for (const name of this.databases) indexedDB.deleteDatabase(name);
    for (const items of [this.databases, ...Object.values(this.stored)]) items.clear();
    Object.assign(this, { win: null, failure: null, scores: null, freshScores: null, controls: new Controls(), scripts: new Map(), loadName: Math.random() });
    this.clock = new Clock(false, (error) => this.win.reportError(error));
    this.seed(seed);
    this.frame = Object.assign(document.createElement("iframe"), { src: address, width, height, copy: this });
    await firstOf(this.box.appendChild(this.frame), "load");
    if (this.failure) throw this.failure;
    if (!this.win) throw new ProfileError(["url"], "the page did not load, or refuses to be shown in a frame");
    this.win.document.documentElement.getBoundingClientRect(); // which makes it ask for its fonts
    await this.win.document.fonts.ready;
    await this.clock.advance(0);
    if (ready) await this.until(reader(this.win, ready), ready.place);
    if (start) await this.script(start);
    await this.clock.advance(this.setup.settle_ms);
    this.readers = {
      scores: seats.map((seat) => reader(this.win, seat.score)),
      wins: seats.map((seat) => reader(this.win, seat.won)),
      over: reader(this.win, over),
      numbers: numbers && compile(this.win, numbers, "seat"),
    };
    this.clock.isPaced = this.setup.is_paced;
  }

  adopt(win) {
    shim(win, this, this.setup);
    this.controls.watch(win, win.frameElement === this.frame);
    if (win.frameElement !== this.frame) return;
    this.win = win;
    try {
      if (this.setup.before) compile(win, this.setup.before, "")();
    } catch (error) {
      this.failure = error;
    }
  }

  async until(condition, place) {
    for (let waited = 0; !condition(); waited += 20) {
      if (waited > MAX_WAIT_MS) throw new ProfileError(place, "what it waits for did not happen in a minute");
      await this.clock.advance(20);
    }
  }

  async script(code, given) {
    const { place } = code;
    let lastTap;
    const tap = (control) => {
      this.controls.change(control, true);
      return (lastTap = this.clock.advance(20).then(() => this.controls.change(control, false)));
    };
    const helpers = {
      wait: (ms) => this.clock.advance(ms),
      until: (condition) => this.until(condition, place),
      click: (selector) => tap({ selector, place }),
      press: (name) => {
        const key = this.setup.keyboard[name.toLowerCase()];
        if (!key) throw new ProfileError(place, `there is no key ${JSON.stringify(name)}`);
        return tap(key);
      },
    };
    if (!this.scripts.has(code)) this.scripts.set(code, compile(this.win, code, "{ wait, until, click, press, given }", true));
    Object.assign(this, { isScripting: true, destination: null });
    try {
      await this.scripts.get(code)({ ...helpers, given });
      await lastTap; // in case the script did not
    } finally {
      this.isScripting = false;
      if (this.destination) throw new ProfileError(place, `it leaves for ${this.destination}. Name that as the page instead`);
    }
    await this.clock.advance(0);
  }

  // Seat by seat, keys that are no longer wanted go up, and then the action's go down in order.
  async step(actions) {
    const { seats, key_lists, tap_ms, decision_ms } = this.setup;
    const release = (seat, kept) => {
      for (const control of this.pressed[seat]) if (!kept.includes(control)) this.controls.change(control, false);
      this.pressed[seat] = kept;
    };
    actions.forEach((action, seat) => {
      if (action === NO_CHANGE) return;
      release(seat, key_lists[action].map((key) => seats[seat].controls[key]));
      for (const control of this.pressed[seat]) this.controls.change(control, true);
      if (tap_ms === 0) release(seat, []);
      this.tapsEnd = this.clock.now + tap_ms;
    });
    let left = decision_ms;
    if (tap_ms && this.tapsEnd > this.clock.now && this.tapsEnd <= this.clock.now + left) {
      left -= this.tapsEnd - this.clock.now;
      await this.clock.advance(this.tapsEnd - this.clock.now);
      seats.forEach((_, seat) => release(seat, []));
    }
    await this.clock.advance(left);
    this.updateScores();
  }

  // As it ends, a game may take its score off the screen, or set it back for the next round.
  updateScores() {
    this.isOver = this.hasLeft || this.readers.over(1) !== 0;
    const shown = this.unlessOver(() => this.readScores(), this.scores);
    const before = shown.map((score, seat) => this.scoreBefore(score, seat));
    this.scores = shown.map((score, seat) => {
      const isCleared = this.isOver && !this.hasFallen && score === this.firstScores[seat] && before[seat] > score;
      return isCleared ? before[seat] : score;
    });
    this.rewards = this.scores.map((score, seat) => score - before[seat]);
    this.hasFallen ||= this.rewards.some((reward) => reward < 0);
  }

  // A page that is slow to redraw still shows the last episode's score. Its reset must not count as a negative reward.
  scoreBefore(score, seat) {
    const [last, fresh] = [this.scores[seat], this.freshScores[seat]];
    if (!this.mayBeStale[seat] || score === last) return last;
    this.mayBeStale[seat] = false;
    return Math.abs(score - fresh) < Math.abs(score - last) ? (this.firstScores[seat] = fresh) : last;
  }

  unlessOver(read, fallback) {
    try {
      return read();
    } catch (error) {
      if (this.isOver && fallback) return fallback;
      throw error;
    }
  }

  readScores() {
    return this.readers.scores.map((read, seat) => read(seat + 1));
  }

  // Returns whether the episode terminated and whether it was truncated, then each seat's reward, score and win.
  results() {
    const wins = this.readers.wins.map((read, seat) => this.unlessOver(() => [+(read(seat + 1) !== 0)], [0])[0]);
    const isOver = this.isOver || wins.includes(1);
    if (this.dialog && !isOver) this.report("dialog", `the page opened ${this.dialog}`);
    return [+isOver, +(!!this.dialog && !isOver), ...this.rewards, ...this.scores, ...wins];
  }

  numbers(seat) {
    return (this.lastNumbers[seat] = this.unlessOver(() => this.readNumbers(seat), this.lastNumbers[seat]));
  }

  readNumbers(seat) {
    const { place } = this.setup.numbers;
    const values = this.readers.numbers(seat);
    if (!(values?.length > 0) || typeof values === "string") throw new ProfileError(place, `it gave ${values}, not a list of numbers`);
    for (let index = 0; index < values.length; index++) {
      if (!(Math.abs(values[index]) < 1e38) || values[index] === null) {
        throw new ProfileError(place, `item ${index} is ${values[index]}, not a finite number`);
      }
    }
    return values;
  }

  element({ selector, place }) {
    const element = find(this.win.document, selector, place);
    const box = element.getBoundingClientRect();
    if (element.matches("html, body")) return { x: 0, y: 0, width: +this.frame.width, height: +this.frame.height };
    if (!box.width || !box.height) throw new ProfileError(place, `${selector} has no size, so it would look blank`);
    return box;
  }
}

class Host {
  copies = new Map();
  incidents = [];

  static async open(setup) {
    if (document.readyState !== "complete") await firstOf(window, "load");
    return new Host(setup);
  }

  constructor(setup) {
    this.setup = setup;
    document.head.appendChild(document.createElement("style")).textContent = `
      body { margin: 0; overflow: hidden; background: #fff } iframe { border: 0; transform-origin: 0 0; display: block }
      div { position: absolute; top: 0; left: 0; overflow: clip; background: #fff; width: ${setup.window[0]}px; height: ${setup.window[1]}px }`;
  }

  // If a game turns out to need painting, its results and any error of its profile are discarded.
  async play(requests) {
    const needsPainting = () => [...this.copies.values()].some((copy) => copy.needsPainting);
    try {
      return { ...(await this.playRequests(requests)), needs_painting: needsPainting() };
    } catch (error) {
      if (needsPainting()) return { needs_painting: true };
      throw error;
    }
  }

  // Each request is a copy's number, perhaps an episode to start, and the steps to play.
  async playRequests(requests) {
    const copies = [];
    for (const [number, episode, steps] of requests) {
      if (!this.copies.has(number)) this.copies.set(number, new Copy(number, this.setup, this.incidents));
      const copy = this.copies.get(number);
      if (episode) await copy.start(episode);
      for (const actions of steps) await copy.step(actions);
      copies.push(copy);
    }
    const results = copies.map((copy) => copy.results());
    const numbers = this.setup.numbers && this.packNumbers(copies);
    const pixels = this.setup.pixels && this.packCanvases(copies);
    return { facts: results, numbers, pixels, troubles: this.incidents.splice(0) };
  }

  packNumbers(copies) {
    const seats = this.setup.shares_numbers ? [1] : this.setup.seats.map((_, seat) => seat + 1);
    const rows = copies.flatMap((copy) => seats.map((seat) => copy.numbers(seat)));
    this.length ??= rows[0].length;
    const packed = new Float64Array(rows.length * this.length);
    rows.forEach((row, index) => {
      if (row.length !== this.length) {
        throw new ProfileError(this.setup.numbers.place, `it gave ${this.length} numbers at first, and ${row.length} later`);
      }
      packed.set(row, index * this.length);
    });
    return new Uint8Array(packed.buffer).toBase64();
  }

  // Returns null if the element is not a canvas, in which case Python takes a screenshot.
  packCanvases(copies) {
    const { selector, place, width, height } = this.setup.pixels;
    const canvases = copies.map((copy) => find(copy.win.document, selector, place));
    if (canvases[0].tagName !== "CANVAS") return null;
    this.context ??= new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true, alpha: false });
    const packed = new Uint8Array(copies.length * width * height * 3);
    let next = 0;
    for (const canvas of canvases) {
      this.context.fillStyle = "#fff";
      this.context.fillRect(0, 0, width, height);
      this.context.imageSmoothingQuality = "medium";
      try {
        this.context.drawImage(canvas, 0, 0, width, height);
        const { data } = this.context.getImageData(0, 0, width, height);
        for (let index = 0; index < data.length; index += 4) {
          packed[next++] = data[index];
          packed[next++] = data[index + 1];
          packed[next++] = data[index + 2];
        }
      } catch (error) {
        throw new ProfileError(place, `the canvas cannot be read: ${error.message}`);
      }
    }
    return packed.toBase64();
  }

  // Stacks one element of each copy at the top of the page, at a given size or its own, for a screenshot.
  show(numbers, view, size) {
    for (const copy of this.copies.values()) copy.box.style.top = OFF_SCREEN;
    numbers.forEach((number, row) => {
      const copy = this.copies.get(number);
      copy.box.style.cssText = "";
      const box = copy.element(view);
      const [width, height] = (size ??= [Math.round(box.width), Math.round(box.height)]);
      copy.box.style.cssText = `top: ${row * height}px; width: ${width}px; height: ${height}px`;
      copy.frame.style.transform = `scale(${width / box.width}, ${height / box.height}) translate(${-box.x}px, ${-box.y}px)`;
    });
    return size;
  }

  unstack() {
    for (const copy of this.copies.values()) {
      copy.moveOffScreen();
      copy.frame.style.transform = "";
    }
  }

  // Returns where each element lies within the view, as x, y, width and height.
  locate(number, view, parts) {
    const copy = this.copies.get(number);
    const origin = copy.element(view);
    return parts.map((part) => copy.element(part)).map(({ x, y, width, height }) => [x - origin.x, y - origin.y, width, height]);
  }

  inspect(number, js) {
    return this.copies.get(number).win.eval(js);
  }

  // Every call from Python comes through here.
  async answer(method, given) {
    try {
      return JSON.stringify({ value: (await this[method](...given)) ?? null });
    } catch (error) {
      if (error instanceof ProfileError) return JSON.stringify({ place: error.place, fault: error.message });
      throw error;
    }
  }
}

// A frame inside a game belongs to the same copy as the game does.
window.adoptFrame = (win) => {
  let outermost = win;
  while (outermost.parent !== window) outermost = outermost.parent;
  outermost.frameElement.copy.adopt(win);
};
