// The keys that each person holds, from the keyboard and gamepads, in the order in which they went down.

// In the game's order: right, left, up, down, block, high punch, low punch, low kick, high kick.
const LAYOUTS = [
  ["KeyD", "KeyA", "KeyW", "KeyS", "KeyE", "KeyR", "KeyF", "KeyG", "KeyT"],
  ["ArrowRight", "ArrowLeft", "ArrowUp", "ArrowDown", "KeyU", "KeyI", "KeyK", "KeyL", "KeyO"],
];
const BUTTONS = [[15], [14], [12], [13], [4, 5, 6, 7], [3], [2], [0], [1]];
const STICK = [[0, 1], [0, -1], [1, -1], [1, 1]];

export class Pads {
  down = new Set();
  unread = new Set(); // a tap between two frames still counts
  held = [[], []];

  constructor(isListening, onPress) {
    addEventListener("keydown", (event) => {
      if (!isListening()) return;
      if (event.ctrlKey || event.metaKey || !LAYOUTS.flat().includes(event.code)) return;
      event.preventDefault();
      this.down.add(event.code);
      if (event.repeat) return;
      this.unread.add(event.code);
      onPress();
    });
    addEventListener("keyup", (event) => this.down.delete(event.code));
    addEventListener("blur", () => this.down.clear());
  }

  // Someone who plays alone may use either layout and any gamepad.
  read(isHuman) {
    const codes = [...new Set([...this.down, ...this.unread])];
    const gamepads = [...navigator.getGamepads()].filter(Boolean);
    const ownerOf = (index) => (isHuman.every(Boolean) ? index : isHuman.indexOf(true));
    this.unread.clear();
    return (this.held = this.held.map((before, seat) => {
      const now = codes.flatMap((code) => LAYOUTS.map((layout, index) => (ownerOf(index) === seat ? layout.indexOf(code) : -1)));
      gamepads.filter((_, index) => ownerOf(index) === seat).forEach(({ buttons, axes }) => {
        BUTTONS.forEach((numbers, key) => {
          const [axis, sign] = STICK[key] ?? [];
          if (numbers.some((number) => buttons[number]?.pressed) || axes[axis] * sign > 0.5) now.push(key);
        });
      });
      return [...new Set([...before.filter((key) => now.includes(key)), ...now.filter((key) => key >= 0)])];
    }));
  }
}
