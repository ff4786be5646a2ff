// Ways to hook into the methods and properties of a game's window.

// Replaces a method with `replacement(original, ...arguments)`.
function wrap(owner, name, replacement) {
  const original = owner[name];
  owner[name] = function (...args) {
    return replacement.call(this, (...passed) => original.apply(this, passed), ...args);
  };
}

// Calls `notice(target, arguments, name)` before each call of these methods.
function beforeCalling(owner, names, notice) {
  for (const name of names) {
    const original = owner[name];
    owner[name] = function (...args) {
      notice(this, args, name);
      return original.apply(this, args);
    };
  }
}

function afterSetting(owner, name, react) {
  const { get, set } = Object.getOwnPropertyDescriptor(owner, name);
  Object.defineProperty(owner, name, { get, set(value) { set.call(this, value); react(this); }, configurable: true });
}

const define = (owner, name, get, set) => Object.defineProperty(owner, name, { get, set, configurable: true });

const firstOf = (target, ...types) =>
  new Promise((resolve) => types.forEach((type) => target.addEventListener(type, resolve, { once: true })));
