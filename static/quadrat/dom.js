// Users' text only ever enters the page as text nodes, through here.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function figure(value, digits = 3) {
  const whole = Math.floor(Math.log10(Math.abs(value) || 1)) + 1;
  return value.toLocaleString("en", { maximumSignificantDigits: Math.min(21, Math.max(digits, whole)) });
}
