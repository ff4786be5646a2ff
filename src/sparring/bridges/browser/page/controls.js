// Plays actions and scripts as the events that a person's keys would cause.

const MODIFIERS = { Shift: "shiftKey", Control: "ctrlKey", Alt: "altKey" };
const NO_CHANGE = -1;
const TAP_MS = 20;
const MAX_WAIT_MS = 60_000;
const DRAG_MOVES = 3;

class Controls {
  held = new Set();
  pressed = [[], []];
  tapLeftMs = 0;
  // The browser has one focus for all copies, so each keeps its own.
  focused = null;
  listeners = [];

  // `wait(ms)` lets the game's time pass.
  constructor(setup, wait) {
    Object.assign(this, { setup, wait });
  }

  watch(win, isOutermost) {
    if (isOutermost) Object.assign(this, { win, pointer: new Pointer(win, this.setup.is_drafted) });
    const recordListener = (target) => (target instanceof win.Element || !isOutermost) && this.listeners.push([target, win]);
    wrap(win.EventTarget.prototype, "addEventListener", function (listen, type, ...rest) {
      if (type === "keydown") recordListener(this);
      return listen(type, ...rest);
    });
    for (const owner of [win, win.Document.prototype, win.HTMLElement.prototype]) afterSetting(owner, "onkeydown", recordListener);
  }

  // A person would first have clicked whatever listens, and an event there also reaches its document and window.
  keyTarget() {
    if (this.focused?.isConnected) return this.focused;
    const listening = this.listeners.map(([target, win]) => (target instanceof win.Element ? target : win.document.body));
    const { document } = this.win;
    return listening.findLast((each) => each?.isConnected && !each.matches("input, textarea, button"))
      ?? (this.fallback?.isConnected ? this.fallback : (this.fallback = document.querySelector("body [onkeydown]") ?? document.body));
  }

  // An action is the number of a list of keys, a row of the pointer's choices, or one control itself.
  controlsOf(seat, action) {
    const { seats, key_lists, pointer } = this.setup;
    const keys = (number) => key_lists[number].map((key) => seats[seat].controls[key]);
    if (typeof action === "number") return keys(action);
    if (!Array.isArray(action)) return [this.pressed[seat].find((each) => each.name === action.name) ?? action];
    const chosen = Object.fromEntries(pointer.choices.map((name, index) => [name, action[index]]));
    const centre = (...cell) => cell.map((index, axis) => (index + 0.5) / pointer.grid[axis]);
    const to = "to_x" in chosen ? centre(chosen.to_x, chosen.to_y) : undefined;
    const gesture = { ...pointer, from: centre(chosen.x, chosen.y), to, hovers: pointer.does === "aim" || chosen.press === 0 };
    return [...("keys" in chosen ? keys(chosen.keys) : []), gesture];
  }

  // Plays one step. Seat by seat, keys that are no longer wanted go up, and then the action's go down in order.
  async act(actions) {
    const { tap_ms, decision_ms } = this.setup;
    const later = [];
    actions.forEach((action, seat) => {
      if ((action[0] ?? action) === NO_CHANGE) return;
      const controls = this.controlsOf(seat, action);
      this.release(seat, controls.filter((control) => !control.from));
      for (const control of controls) {
        if (control.from) later.push(...this.beginGesture(control));
        else this.change(control, true);
      }
      if (tap_ms === 0 || action.is_instant) this.release(seat, []);
      this.tapLeftMs = tap_ms;
    });
    if (this.tapLeftMs > 0 && this.tapLeftMs <= decision_ms) {
      later.push([this.tapLeftMs, () => actions.forEach((_, seat) => this.release(seat, []))]);
    }
    this.tapLeftMs -= decision_ms;
    let now = 0;
    for (const [time, happen] of later.sort((a, b) => a[0] - b[0])) {
      await this.wait(time - now);
      now = time;
      happen();
    }
    await this.wait(decision_ms - now);
  }

  // Returns the rest of the gesture as [milliseconds, function] pairs. It ends in time for the game to show its result.
  beginGesture(gesture) {
    if (gesture.hovers) {
      if (!gesture.touch) this.pointer.move(gesture, 0);
      return [];
    }
    this.pointer.press(gesture);
    const at = (sixths) => Math.floor((this.setup.decision_ms * sixths) / 6);
    const move = (_, index) => [at(index + 1), () => this.pointer.move(gesture, (index + 1) / DRAG_MOVES)];
    const moves = gesture.to ? Array.from({ length: DRAG_MOVES }, move) : [];
    return [...moves, [at(gesture.to ? DRAG_MOVES + 1 : 2), () => this.pointer.release(gesture)]];
  }

  release(seat, kept) {
    for (const control of this.pressed[seat]) if (!kept.includes(control)) this.change(control, false);
    this.pressed[seat] = kept;
  }

  // Runs the profile's `start` or `reset`.
  async runScript(code, given) {
    const { place } = code;
    let lastTap;
    const tap = (control, ms = TAP_MS) => {
      this.change(control, true);
      return (lastTap = this.wait(ms).then(() => this.change(control, false)));
    };
    const helpers = {
      wait: this.wait,
      until: (condition) => this.until(condition, place),
      click: (target, ms) => tap(Array.isArray(target) ? { x: target[0], y: target[1] } : { selector: target, place }, ms),
      press: (name, ms) => {
        const key = this.setup.keyboard[name.toLowerCase()];
        if (!key) throw new ProfileError(place, `there is no key ${JSON.stringify(name)}`);
        return tap(key, ms);
      },
    };
    this.scripts ??= new Map();
    if (!this.scripts.has(code)) this.scripts.set(code, compile(this.win, code, "{ wait, until, click, press, given }", true));
    await this.scripts.get(code)({ ...helpers, given });
    await lastTap; // in case the script did not
  }

  async until(condition, place) {
    for (let waited = 0; !condition(); waited += TAP_MS) {
      if (waited > MAX_WAIT_MS) throw new ProfileError(place, "what it waits for did not happen in a minute");
      await this.wait(TAP_MS);
    }
  }

  // A control is a key, {key, code, keyCode}, or something that `Pointer` can press.
  change(control, isDown) {
    const repeat = isDown && this.held.has(control);
    if (isDown) this.held.add(control);
    else this.held.delete(control);
    if (control.code) return this.dispatchKey(control, isDown, repeat);
    if (!isDown || repeat) this.pointer.release(control); // each decision is a click of its own
    const target = isDown && this.pointer.press(control);
    if (target) this.focused = target.closest("[tabindex]");
  }

  dispatchKey({ key, code, keyCode }, isDown, repeat) {
    const { KeyboardEvent } = this.win;
    const details = { key, code, keyCode, which: keyCode, repeat, bubbles: true, cancelable: true, view: this.win };
    for (const each of this.held) if (each.key in MODIFIERS) details[MODIFIERS[each.key]] = true;
    const target = this.keyTarget();
    const isAllowed = target.dispatchEvent(new KeyboardEvent(isDown ? "keydown" : "keyup", details));
    if (isDown && isAllowed && (key.length === 1 || key === "Enter")) {
      const charCode = key === "Enter" ? 13 : key.charCodeAt(0);
      target.dispatchEvent(new KeyboardEvent("keypress", { ...details, keyCode: charCode, which: charCode, charCode }));
    }
  }

  releaseAll() {
    for (const control of this.held) this.change(control, false);
    this.pressed = [[], []];
  }
}
