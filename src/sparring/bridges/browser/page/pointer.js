// Dispatches the events of a mouse or a finger.
//
// A control names its point as {selector} or {nth_button}, as {x, y} in the window, or as {on, from, to} in shares of an element's size.

// Links that lead to other pages are no part of a game.
function visibleButtons(document) {
  const buttons = document.querySelectorAll("button, input[type=button], [role=button], [onclick], a:not([href]), a[href^='#']");
  return [...buttons].filter((each) => !each.disabled && each.checkVisibility({ visibilityProperty: true, opacityProperty: true }));
}

class Pointer {
  pressedOn = new Map();
  last = { x: 0, y: 0 };

  // If it `isLenient`, it is no error that an element is missing.
  constructor(win, isLenient) {
    Object.assign(this, { win, isLenient });
  }

  // Returns the point, `share` of the way along a drag, and the element there.
  locate({ selector, nth_button, x, y, on, from, to = from, place }, share, mayBeMissing = false) {
    const { document, innerWidth, innerHeight } = this.win;
    if (x !== undefined) return { x, y, target: document.elementFromPoint(x, y) };
    const element = nth_button === undefined ? find(document, selector ?? on, place, mayBeMissing) : visibleButtons(document)[nth_button - 1];
    if (!element) return { ...this.last, target: null };
    const isWindow = on && element.matches("html, body");
    const box = isWindow ? { x: 0, y: 0, width: innerWidth, height: innerHeight } : element.getBoundingClientRect();
    const [across, down] = !on ? [0.5, 0.5] : from.map((start, axis) => start + share * (to[axis] - start));
    const point = { x: box.x + across * box.width, y: box.y + down * box.height };
    return { ...point, target: (on && document.elementFromPoint(point.x, point.y)) || element };
  }

  move(control, share) {
    this.dispatch(control, "move", this.locate(control, share, true));
  }

  // Returns the element that was pressed, unless no player could have pressed it.
  press(control) {
    const point = this.locate(control, 0, this.isLenient);
    if (!point.target?.checkVisibility({ visibilityProperty: true })) return null;
    if (!control.touch) this.dispatch(control, "move", point);
    this.pressedOn.set(control, point.target);
    this.isAllowed = this.dispatch(control, "down", point);
    return point.target;
  }

  release(control) {
    const pressed = this.pressedOn.get(control);
    if (!pressed) return;
    const point = this.locate(control, 1, true);
    const isAllowed = this.dispatch(control, "up", point) && this.isAllowed;
    this.pressedOn.delete(control);
    if (control.touch && (control.to || !isAllowed)) return;
    // A browser follows a finger's tap with a mouse's events, unless the game has prevented them.
    const details = { clientX: point.x, clientY: point.y, bubbles: true, cancelable: true, view: this.win };
    const isClick = !control.to || point.target === pressed;
    for (const type of [...(control.touch ? ["mousedown", "mouseup"] : []), ...(isClick ? ["click"] : [])]) {
      point.target?.dispatchEvent(new this.win.MouseEvent(type, details));
    }
  }

  // Returns whether the game let the event have its default action.
  dispatch(control, phase, { x, y, target }) {
    const { PointerEvent, MouseEvent, TouchEvent, Touch, scrollX, scrollY } = this.win;
    if (control.touch) target = this.pressedOn.get(control);
    if (!target) return false;
    const buttons = +(this.pressedOn.has(control) && phase !== "up");
    const place = { clientX: x, clientY: y, screenX: x, screenY: y };
    const details = { ...place, movementX: x - this.last.x, movementY: y - this.last.y, buttons, bubbles: true, cancelable: true, view: this.win };
    // The mouse's own number is 1, and a game may capture no other.
    const pointer = { ...details, pointerId: 1, pointerType: control.touch ? "touch" : "mouse", isPrimary: true };
    if (!control.touch && target !== this.last.target) {
      target.dispatchEvent(new MouseEvent("mouseover", details));
      target.dispatchEvent(new MouseEvent("mouseenter", { ...details, bubbles: false }));
    }
    this.last = { x, y, target };
    target.dispatchEvent(new PointerEvent(`pointer${phase}`, pointer));
    if (!control.touch) return target.dispatchEvent(new MouseEvent(`mouse${phase}`, details));
    const changedTouches = [new Touch({ ...place, pageX: x + scrollX, pageY: y + scrollY, identifier: 0, target })];
    const touches = buttons ? changedTouches : [];
    const type = { down: "touchstart", move: "touchmove", up: "touchend" }[phase];
    return target.dispatchEvent(new TouchEvent(type, { ...details, changedTouches, touches, targetTouches: touches }));
  }
}
