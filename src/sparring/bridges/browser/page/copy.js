// One copy of a game: a frame with its own clock, random numbers and storage.

const OFF_SCREEN = "-100000px";
const MAX_INCIDENTS = 20;

class Copy {
  stored = { localStorage: new Map(), sessionStorage: new Map(), cookies: new Map() };
  databases = new Set();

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
    if (this.reported.has(message) || this.reported.size >= MAX_INCIDENTS) return;
    this.reported.add(message);
    this.incidents.push([this.number, kind, withoutOrigin(message).trim(), this.steps]);
  }

  // Returns the error, if the episode did not start. Python tries other seeds before it blames the profile.
  async tryToStart(episode) {
    try {
      await this.start(episode);
    } catch (error) {
      if (!(error instanceof ProfileError)) throw error;
      this.needsReload = true;
      if (this.thrown) error.message += `. The page had thrown ${withoutOrigin(this.thrown)}`;
      return error;
    }
  }

  async start({ seed, given }) {
    const { reset, seats } = this.setup;
    // An exception may have stopped the game's loop, which no reset would start again.
    const needsReload = this.needsReload || this.hasLeft || this.dialog || this.isBroken || this.thrown;
    Object.assign(this, { isPlaying: false, needsReload: false, hasLeft: false, dialog: null, isBroken: false, thrown: null });
    Object.assign(this, { reported: new Set(), steps: 0, numbers: null, numbersStep: null });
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
    Object.assign(this, { rewards: seats.map(() => 0), hasFallen: false, isOver: false });
    this.updateNumbers();
    // A condition or rule may remember the step before, so its first answer may be about the last episode.
    for (const read of [this.readers.over, ...this.readers.rules]) read(this.ruleArguments());
    this.isOver = this.readers.over(1) !== 0;
    this.checkRules();
    for (const watcher of this.afterEachStep) watcher();
    Object.assign(this, { isPlaying: true, thrown: null });
  }

  async load(seed) {
    const { address, window: [width, height], start, ready, seats, over, numbers, rules } = this.setup;
    this.box.replaceChildren();
    for (const name of this.databases) indexedDB.deleteDatabase(name);
    for (const items of [this.databases, ...Object.values(this.stored)]) items.clear();
    Object.assign(this, { win: null, failure: null, scores: null, freshScores: null, loadName: Math.random() });
    Object.assign(this, { windows: [], afterEachStep: [], screen: null });
    this.clock = new Clock(false, (error) => this.win.reportError(error));
    this.controls = new Controls(this.setup, (ms) => this.clock.advance(ms));
    this.seed(seed);
    this.frame = Object.assign(document.createElement("iframe"), { src: address, width, height, copy: this });
    await firstOf(this.box.appendChild(this.frame), "load");
    if (this.failure) throw this.failure;
    if (!this.win) throw new ProfileError(["url"], "the page did not load, or refuses to be shown in a frame");
    // A font would otherwise be fetched when it is first drawn, and arrive at no fixed time.
    await Promise.allSettled(Array.from(this.win.document.fonts, (font) => font.load()));
    await this.clock.advance(0);
    if (ready) await this.controls.until(reader(this.win, ready, true), ready.place);
    if (start) await this.script(start);
    await this.clock.advance(this.setup.settle_ms);
    this.readers = {
      scores: seats.map((seat) => reader(this.win, seat.score)),
      wins: seats.map((seat) => reader(this.win, seat.won, true)),
      over: reader(this.win, over, true),
      numbers: numbers && numbersReader(this.win, numbers),
      rules: rules.map((rule) => compile(this.win, rule, "{ numbers, previous }")),
    };
    this.clock.isPaced = this.setup.is_paced;
  }

  adopt(win) {
    const copy = this;
    this.windows.push(win);
    shim(win, this, this.setup);
    if (this.setup.follows_text) watchDrawnText(win);
    if (this.setup.is_tested) watchDrawnNaN(win, this);
    if (this.setup.has_touch) win.ontouchstart = null; // by which games tell a touch screen
    this.controls.watch(win, win.frameElement === this.frame);
    win.HTMLElement.prototype.focus = function () {
      copy.controls.focused = this;
    };
    if (win.frameElement !== this.frame) return;
    this.win = win;
    this.builtInNames = this.setup.is_tested && new Set(Object.keys(win));
    installHelpers(win, this.setup.owned_names);
    try {
      if (this.setup.before) compile(win, this.setup.before, "")();
    } catch (error) {
      this.failure = error;
    }
  }

  async script(code, given) {
    Object.assign(this, { isScripting: true, destination: null });
    try {
      await this.controls.runScript(code, given);
    } finally {
      this.isScripting = false;
      if (this.destination) throw new ProfileError(code.place, `it leaves for ${this.destination}. Name that as the page instead`);
    }
    await this.clock.advance(0);
  }

  async step(actions) {
    this.steps++;
    await this.controls.act(actions);
    for (const watcher of this.afterEachStep) watcher();
    this.rewards = this.scores.map(() => 0);
    this.unlessBroken(() => this.updateScores());
    this.checkRules();
  }

  // A reading that fails because of a fault of the game cuts the episode short, and keeps its last value.
  unlessBroken(read) {
    try {
      return read();
    } catch (error) {
      const isNotFinite = error instanceof NotFiniteError && !this.setup.is_drafted;
      const isGamesFault = error instanceof ProfileError && (isNotFinite || this.thrown || this.isBroken || this.setup.is_drafted);
      if (!this.isPlaying || !isGamesFault) throw error;
      if (isNotFinite && !this.isBroken) this.report("not-a-number", `${error.place.at(-1)}: ${error.message}`);
      this.isBroken = true;
    }
  }

  ruleArguments() {
    return { numbers: this.numbers?.[0], previous: (this.previousNumbers ?? this.numbers)?.[0] };
  }

  checkRules() {
    if (!this.setup.rules.length) return;
    this.updateNumbers();
    if (this.isBroken || this.hasLeft) return;
    this.setup.rules.forEach(({ name }, index) => {
      try {
        if (!this.readers.rules[index](this.ruleArguments())) this.report("rule", `"${name}" does not hold`);
      } catch (error) {
        if (!this.isOver) this.report("rule", `"${name}" cannot be tested: ${error.message}`);
      }
    });
  }

  // As it ends, a game may take its score off the screen, or set it back for the next round.
  updateScores() {
    this.isOver = this.hasLeft || this.readers.over(1) !== 0;
    const shown = this.unlessOver(() => this.readScores(), this.scores);
    const before = shown.map((score, seat) => this.scoreBefore(score, seat));
    this.scores = shown.map((score, seat) => {
      const isCleared = this.isOver && !this.hasFallen && score <= this.firstScores[seat] && before[seat] > score;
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

  // Reads each seat's numbers, once in a step. A game may reuse its list, so they are copied.
  updateNumbers() {
    if (!this.readers.numbers || this.numbersStep === this.steps) return;
    const seats = this.setup.shares_numbers ? [1] : this.setup.seats.map((_, seat) => seat + 1);
    const read = () => seats.map((seat) => new Float64Array(this.readers.numbers(seat)));
    [this.previousNumbers, this.numbersStep] = [this.numbers, this.steps];
    this.numbers = this.unlessBroken(() => this.unlessOver(read, this.numbers)) ?? this.numbers;
  }

  wins() {
    return this.readers.wins.map((read, seat) => this.unlessBroken(() => this.unlessOver(() => [read(seat + 1)], [0])[0]) ?? 0);
  }

  // Returns whether the episode terminated and whether it was truncated, then each seat's reward, score and win.
  results() {
    const wins = this.wins();
    const isOver = this.isOver || wins.includes(1);
    if (this.dialog && !isOver) this.report("dialog", `the page opened ${this.dialog}`);
    return [+isOver, +(!!(this.dialog || this.isBroken) && !isOver), ...this.rewards, ...this.scores, ...wins];
  }

  element({ selector, place }) {
    const element = find(this.win.document, selector, place);
    const box = element.getBoundingClientRect();
    if (element.matches("html, body")) return { x: 0, y: 0, width: +this.frame.width, height: +this.frame.height };
    if (!box.width || !box.height) throw new ProfileError(place, `${selector} has no size, so it would look blank`);
    return box;
  }
}

const withoutOrigin = (text) => text.replaceAll(`${location.origin}/`, "");
