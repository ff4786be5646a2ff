// Dispatches the events that a person's key presses and clicks would cause.

const MODIFIERS = { Shift: "shiftKey", Control: "ctrlKey", Alt: "altKey" };

class Controls {
  held = new Set();
  // The browser has one focus for all copies, so each keeps its own.
  focused = null;
  listeners = [];

  watch(win, isOutermost) {
    const controls = this;
    if (isOutermost) this.win = win;
    wrap(win.HTMLElement.prototype, "focus", function () {
      controls.focused = this;
    });
    const recordListener = (target) => (target instanceof win.Element || !isOutermost) && controls.listeners.push([target, win]);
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

  // A control is {key, code, keyCode}, {selector} or {x, y}. Each has the `place` of the profile that names it.
  change(control, isDown) {
    const repeat = isDown && this.held.has(control);
    if (isDown) this.held.add(control);
    else this.held.delete(control);
    if (control.code) this.dispatchKey(control, isDown, repeat);
    else this.dispatchPointer(control, isDown, repeat);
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

  dispatchPointer({ selector, x, y, place }, isDown, repeat) {
    const { document, PointerEvent, MouseEvent } = this.win;
    if (repeat) this.dispatchPointer({ selector, x, y, place }, false, false); // each decision is a click of its own
    const target = selector ? find(document, selector, place, !isDown) : document.elementFromPoint(x, y);
    if (!target?.checkVisibility({ visibilityProperty: true })) return; // no player could press it
    if (isDown) this.focused = target.closest("[tabindex]");
    if (selector) {
      const box = target.getBoundingClientRect();
      [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    }
    const details = { clientX: x, clientY: y, buttons: +isDown, bubbles: true, cancelable: true, view: this.win };
    for (const type of isDown ? ["move", "down"] : ["up"]) {
      target.dispatchEvent(new PointerEvent(`pointer${type}`, { ...details, pointerType: "mouse", isPrimary: true }));
      target.dispatchEvent(new MouseEvent(`mouse${type}`, details));
    }
    if (!isDown) target.dispatchEvent(new MouseEvent("click", details));
  }

  releaseAll() {
    for (const control of this.held) this.change(control, false);
  }
}
