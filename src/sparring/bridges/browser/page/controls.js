// Keys and clicks, as the events that a person's would cause.

const MODIFIERS = { Shift: "shiftKey", Control: "ctrlKey", Alt: "altKey" };

class Controls {
  held = new Set();

  constructor(win) {
    this.win = win;
  }

  // A control is {key, code, keyCode}, {selector} or {x, y}. Each has the `place` of the profile that names it.
  change(control, isDown) {
    const repeat = isDown && this.held.has(control);
    if (isDown) this.held.add(control);
    else this.held.delete(control);
    if (control.code) this.strike(control, isDown, repeat);
    else this.point(control, isDown, repeat);
  }

  strike({ key, code, keyCode }, isDown, repeat) {
    const { document, KeyboardEvent } = this.win;
    const details = { key, code, keyCode, which: keyCode, repeat, bubbles: true, cancelable: true, view: this.win };
    for (const each of this.held) if (each.key in MODIFIERS) details[MODIFIERS[each.key]] = true;
    // A person would have clicked the canvas first, and an event there also reaches the document and window.
    const focused = document.activeElement === document.body ? null : document.activeElement;
    const target = focused ?? document.querySelector("canvas") ?? document.body;
    const goesOn = target.dispatchEvent(new KeyboardEvent(isDown ? "keydown" : "keyup", details));
    if (isDown && goesOn && (key.length === 1 || key === "Enter")) {
      const charCode = key === "Enter" ? 13 : key.charCodeAt(0);
      target.dispatchEvent(new KeyboardEvent("keypress", { ...details, keyCode: charCode, which: charCode, charCode }));
    }
  }

  point({ selector, x, y, place }, isDown, repeat) {
    const { document, PointerEvent, MouseEvent } = this.win;
    if (repeat) this.point({ selector, x, y, place }, false, false); // each decision is a click of its own
    const target = selector ? find(document, selector, place, !isDown) : document.elementFromPoint(x, y);
    if (!target) return;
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
