// The object `sparring`, with which a profile's JavaScript reaches a game's state and turns it into numbers.

const MAX_BOUND_OBJECTS = 200;

// Returns a function from a property's name to the latest object that has it. It must run before the game does.
function watchOwners(win, names) {
  const [owners, counts] = [new Map(), new Map()];
  for (const name of names.filter((each) => !(each in win.Object.prototype))) {
    define(win.Object.prototype, name, () => undefined, function (value) {
      Reflect.defineProperty(Object(this), name, { value, writable: true, enumerable: true, configurable: true });
      owners.set(name, this);
      counts.set(name, (counts.get(name) ?? 0) + 1);
    });
  }
  // Class fields and object literals call no setter, but such objects often bind their methods.
  const bound = new Set();
  if (names.length) {
    beforeCalling(win.Function.prototype, ["bind"], (_, [object]) => {
      if (typeof object !== "object" || !object) return;
      bound.delete(object);
      if (bound.add(object).size > MAX_BOUND_OBJECTS) bound.delete(bound.values().next().value);
    });
  }
  const owner = (name) => owners.get(name) ?? [...bound].findLast((object) => Object.hasOwn(object, name));
  return Object.assign(owner, { counts });
}

function velocityOf(item) {
  const vector = item.vel ?? item.velocity ?? item.body?.velocity;
  return [vector?.x ?? item.vx ?? item.dx ?? 0, vector?.y ?? item.vy ?? item.dy ?? 0];
}

// Returns seven numbers for each of the `count` items nearest to `from`: 1, its offset, its direction and its velocity.
// A missing item has zeros. Given a `heading` in radians, they are as seen by a player who has turned so far clockwise.
function nearest(items, from, count, heading = 0) {
  const [cos, sin] = [Math.cos(heading), Math.sin(heading)];
  const turned = (x, y) => [x * cos + y * sin, y * cos - x * sin];
  const isPresent = (item) => item && item !== from && item.visible !== false && item.active !== false && item.alive !== false;
  const placed = [...(items ?? [])].filter(isPresent).map((item) => {
    const offset = turned(item.x - (from?.x ?? 0), item.y - (from?.y ?? 0));
    return { item, offset, distance: Math.hypot(...offset) };
  });
  const sorted = placed.filter(({ distance }) => Number.isFinite(distance)).sort((a, b) => a.distance - b.distance);
  const describe = ({ item, offset, distance }) => [1, ...offset, ...offset.map((part) => part / (distance || 1)), ...turned(...velocityOf(item))];
  return Array.from({ length: count }, (_, index) => (sorted[index] ? describe(sorted[index]) : Array(7).fill(0))).flat();
}

// Returns a list of lists as `rows * columns` numbers. A cell that holds anything but a number counts as 1 if it is truthy.
function grid(cells, rows, columns) {
  return Array.from({ length: rows * columns }, (_, index) => {
    const cell = cells?.[Math.floor(index / columns)]?.[index % columns];
    return typeof cell === "number" ? cell : +!!cell;
  });
}

function installHelpers(win, ownedNames) {
  let lastValue;
  const fell = (value) => {
    const hasFallen = value < lastValue;
    lastValue = value;
    return hasFallen;
  };
  const helpers = { owner: watchOwners(win, ownedNames), nearest, grid, fell, dialog: null };
  Object.defineProperty(win, "sparring", { value: helpers, configurable: true, writable: true });
}
