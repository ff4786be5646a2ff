// Run inside a game's page, it guesses the parts of a first profile.
(async () => {
  const name = (element) =>
    element.id ? `#${CSS.escape(element.id)}` : element.classList[0] ? `.${CSS.escape(element.classList[0])}` : element.localName;
  const area = (element) => element.offsetWidth * element.offsetHeight;
  const named = (pattern) => [...document.querySelectorAll("body *")].filter((each) => pattern.test(`${each.id} ${each.className}`));
  const texts = await Promise.all(
    [...document.scripts].map((script) => (script.src ? fetch(script.src).then((reply) => reply.text(), () => "") : script.text)),
  );
  const source = texts.join("\n");
  const codes = { ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, Space: 32 };
  const isUsed = ([key, code]) => source.includes(key) || new RegExp(`(==|case|[{,[])\\s*${code}\\s*[:)|&;?\\]]`).test(source);
  const typed = [...source.matchAll(/\bKey([A-Z])\b|\.key(?:\.toLowerCase\(\))?\s*===?\s*["']([a-z ])["']/g)]
    .map(([, code, key]) => (key === " " ? "Space" : (code ?? key).toLowerCase()));
  const canvas = [...document.querySelectorAll("canvas")].sort((a, b) => area(b) - area(a))[0];
  const score = named(/score|points/i).filter((each) => /\d/.test(each.textContent) && !/best|high/i.test(name(each)));
  const over = named(/over|message|result|status/i)[0];
  const button = [...document.querySelectorAll("button, a, input")].find(
    (each) => each.checkVisibility() && /^\s*(start|play)\b/i.test(each.textContent || each.value || ""),
  );
  return {
    keys: [...new Set([...Object.entries(codes).filter(isUsed).map(([key]) => key), ...typed])],
    canvas: canvas && area(canvas) ? name(canvas) : null,
    score: score.length ? name(score.find((each) => !score.some((other) => other !== each && each.contains(other)))) : null,
    over: over ? name(over) : null,
    button: button ? name(button) : null,
  };
})();
