// Names come from users' files, so they only ever go into textContent.
const count = (number) => Math.round(number).toLocaleString("en-US");

function element(parent, tag, className, text = "") {
  const made = parent.appendChild(document.createElement(tag));
  made.className = className;
  made.textContent = text;
  return made;
}

function showTip(event, text) {
  const tip = document.getElementById("tip");
  tip.hidden = !text;
  tip.textContent = text;
  const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24);
  const below = event.clientY + 18;
  const top = below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 8;
  Object.assign(tip.style, { left: `${Math.max(left, 0)}px`, top: `${top}px` });
}
