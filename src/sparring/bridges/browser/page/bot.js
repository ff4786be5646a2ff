// Plays the game in its own page, with a network that sparring has trained.

const sigmoid = (value) => 1 / (1 + Math.exp(-value));
const ACTIVATIONS = { ReLU: (value) => Math.max(0, value), ELU: (value) => (value > 0 ? value : Math.expm1(value)), Tanh: Math.tanh };

function decodeFloats(text) {
  return new Float32Array(Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer);
}

class Network {
  // `layers` lists the encoder's layers as [kind, name], and `weights` holds each tensor by its name.
  constructor({ layers, core, memory_size, weights }) {
    Object.assign(this, { layers, core, memorySize: memory_size });
    this.weights = Object.fromEntries(Object.entries(weights).map(([name, text]) => [name, decodeFloats(text)]));
    this.reset();
  }

  reset() {
    this.memory = new Float32Array(this.memorySize);
  }

  linear(name, inputs) {
    const [weight, bias] = [this.weights[`${name}.weight`], this.weights[`${name}.bias`]];
    return new Float32Array(weight.length / inputs.length).map((_, row) => {
      let sum = bias?.[row] ?? 0;
      for (let column = 0; column < inputs.length; column++) sum += weight[row * inputs.length + column] * inputs[column];
      return sum;
    });
  }

  standardise(name, inputs) {
    const [mean, variance] = [this.weights[`${name}.mean`], this.weights[`${name}.variance`]];
    return inputs.map((value, index) => Math.max(-10, Math.min(10, (value - mean[index]) / Math.sqrt(variance[index] + 1e-6))));
  }

  remember(features) {
    const { memory } = this;
    const width = features.length;
    if (this.core === "lstm") {
      const fromOutput = this.linear("core.from_output", memory.subarray(0, width));
      const gates = this.linear("core.from_input", features).map((value, index) => value + fromOutput[index]);
      for (let unit = 0; unit < width; unit++) {
        const [input, forget, candidate, output] = [0, 1, 2, 3].map((gate) => gates[gate * width + unit]);
        memory[width + unit] = sigmoid(forget) * memory[width + unit] + sigmoid(input) * Math.tanh(candidate);
        memory[unit] = sigmoid(output) * Math.tanh(memory[width + unit]);
      }
      return memory.slice(0, width);
    }
    if (this.core === "mingru") {
      this.linear("core.gate", features).forEach((gate, unit) => (memory[unit] += sigmoid(gate) * (features[unit] - memory[unit])));
      return features.map((value, unit) => value + memory[unit]);
    }
    if (this.core === "stack") {
      const frames = Float32Array.of(...features, ...memory);
      memory.set(frames.subarray(0, memory.length));
      return this.linear("core.mix", frames).map((value, unit) => features[unit] + Math.max(0, value));
    }
    return features;
  }

  // Returns a score for each option of each choice, and then the state's value.
  forward(numbers) {
    let values = Float32Array.from(numbers);
    for (const [kind, name] of this.layers) {
      if (kind === "Linear") values = this.linear(name, values);
      else values = kind === "Standardiser" ? this.standardise(name, values) : values.map(ACTIVATIONS[kind]);
    }
    return this.linear("head", this.remember(values));
  }
}

// Samples from the softmax of the scores or, given an `epsilon`, is epsilon-greedy.
function choose(scores, epsilon) {
  if (Math.random() < epsilon) return Math.floor(Math.random() * scores.length);
  const noisy = epsilon === null ? scores.map((score) => score - Math.log(-Math.log(Math.random()))) : scores;
  return noisy.indexOf(Math.max(...noisy));
}

class Bot {
  playing = null;

  constructor(setup, model, seat) {
    Object.assign(this, { setup, model, seat, network: new Network(model) });
    // Waits are counted from when the last one should have ended, so that late timers do not add up.
    const wait = (ms) => {
      const now = performance.now();
      this.due = (this.due > now - setup.decision_ms ? this.due : now) + ms;
      return new Promise((resolve) => setTimeout(resolve, this.due - now));
    };
    this.controls = new Controls(setup, wait);
    this.controls.watch(window, true);
    installHelpers(window, setup.owned_names);
    if (setup.follows_text) watchDrawnText(window);
    if (setup.before) compile(window, setup.before, "")();
  }

  // Returns the action for the game's numbers.
  act(numbers) {
    const scores = [...this.network.forward(numbers)];
    const choices = this.model.counts.map((count) => choose(scores.splice(0, count), this.model.epsilon));
    return this.setup.pointer ? choices : choices[0];
  }

  // Gets past the game's menus, as the profile does, and plays an episode.
  async start() {
    const { ready, start, reset, settle_ms } = this.setup;
    if (ready) await this.controls.until(reader(window, ready, true), ready.place);
    if (start) await this.controls.runScript(start);
    await this.controls.wait(settle_ms);
    if (reset) await this.controls.runScript(reset, []).then(() => this.controls.wait(settle_ms));
    return this.play();
  }

  // Plays from where the game is now, until it is over or `stop` is called.
  async play() {
    const { seats, over, numbers } = this.setup;
    const endings = [reader(window, over, true), ...seats.map(({ won }) => reader(window, won, true))];
    const readNumbers = numbersReader(window, numbers);
    const episode = (this.playing = {});
    this.network.reset();
    try {
      while (this.playing === episode && !endings.some((read, index) => read(Math.max(1, index)))) {
        await this.controls.act(seats.map((_, seat) => (seat + 1 === this.seat ? this.act(readNumbers(this.seat)) : NO_CHANGE)));
      }
    } finally {
      this.controls.releaseAll();
    }
  }

  stop() {
    this.playing = null;
  }
}

function launchBot(setup, model) {
  const { seat = 1, manual } = document.currentScript?.dataset ?? {};
  const bot = (window.sparringBot = new Bot(setup, model, Number(seat)));
  if (manual !== undefined) return;
  if (document.readyState === "complete") bot.start();
  else addEventListener("load", () => setTimeout(() => bot.start()), { once: true });
}
