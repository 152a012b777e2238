const total = (items) => items.reduce((sum, item) => sum + item.bytes, 0);

// Squarified treemap (Bruls, Huizing and van Wijk): fill strips along the shorter side for as long
// as that makes their cells squarer. `items` are sorted, largest first.
function squarify(items, [x, y, width, height]) {
  const placed = [];
  const scale = (width * height) / total(items);
  for (let first = 0, end; first < items.length && width > 0 && height > 0; first = end) {
    const side = Math.min(width, height);
    let area = 0;
    let best = Infinity;
    for (end = first; end < items.length; end++) {
      const square = ((area + items[end].bytes * scale) / side) ** 2;
      const worst = Math.max((items[first].bytes * scale) / square, square / (items[end].bytes * scale));
      if (worst > best) break;
      best = worst;
      area += items[end].bytes * scale;
    }
    const thickness = area / side;
    const upright = width >= height;
    let along = 0;
    for (const item of items.slice(first, end)) {
      const length = (item.bytes * scale) / thickness;
      placed.push([item, upright ? [x, y + along, thickness, length] : [x + along, y, length, thickness]]);
      along += length;
    }
    if (upright) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return placed;
}

function position(node, [x, y, width, height], gap) {
  const pixels = (value) => `${Math.max(value, 0).toFixed(1)}px`;
  node.style.left = pixels(x + gap / 2);
  node.style.top = pixels(y + gap / 2);
  node.style.width = pixels(Math.max(width - gap, 1));
  node.style.height = pixels(Math.max(height - gap, 1));
}

function treemap(article) {
  const { views, kinds } = JSON.parse(article.querySelector("script").textContent);
  const map = article.querySelector(".treemap");
  const buttons = [...article.querySelectorAll("[data-view]")];
  let enlarged = null;

  function cores() {
    const view = buttons.find((button) => button.ariaPressed === "true").dataset.view;
    const groups = new Map();
    for (const [core, label, bytes, kind, copies, anchor] of views[view]) {
      if (!groups.has(core)) groups.set(core, []);
      groups.get(core).push({ core, label, bytes, kind, copies, anchor });
    }
    return [...groups]
      .map(([name, rows]) => ({ name, rows, bytes: total(rows) }))
      .filter((core) => enlarged === null || core.name === enlarged)
      .sort((a, b) => b.bytes - a.bytes);
  }

  function drawCell(row, box) {
    const cell = element(map, "div", `cell k${row.kind}`);
    const line = row.anchor && document.getElementById(`${article.id}-${row.anchor}`);
    const code = line ? line.querySelector(".code").cloneNode(true) : null;
    code?.querySelector(".copies")?.remove();
    const source = code?.textContent.trim() ?? "";
    const size = count(row.bytes) + (row.copies > 1 ? ` in ${row.copies} copies` : "");
    position(cell, box, 2);
    cell.dataset.bytes = row.bytes;
    const name = row.label.split(" > ").at(-1);
    const fits = box[2] > 7 * name.length + 16;
    const heading = fits ? name : name.replace(/^shared: |^[^ :]+(?=:\d)/, "");
    if (box[2] > 42 && box[3] > 26) element(cell, "b", "", heading);
    if (box[2] > 42 && box[3] > 44) element(cell, "span", "", size);
    if (box[2] > 96 && box[3] > 64) element(cell, "code", "", source);
    const facts = `${size} on ${row.core}, mostly ${kinds[row.kind]}`;
    cell.onmousemove = (event) => showTip(event, [row.label, facts, source].join("\n").trim());
    if (line) {
      cell.classList.add("linked");
      cell.onclick = () => (location.hash = line.id);
    }
  }

  function draw() {
    map.replaceChildren();
    const heading = 24;
    for (const [core, [x, y, w, h]] of squarify(cores(), [0, 0, map.clientWidth, map.clientHeight])) {
      const button = element(map, "button", "core", (enlarged === null ? "" : "‹ ") + core.name);
      element(button, "span", "", count(core.bytes));
      position(button, [x + 4, y, w - 8, Math.min(heading, h)], 0);
      button.onclick = () => {
        enlarged = enlarged === null ? core.name : null;
        draw();
      };
      const inside = [x + 4, y + heading, w - 8, h - heading - 4];
      for (const [row, box] of squarify(core.rows, inside)) drawCell(row, box);
    }
  }

  for (const button of buttons) {
    button.onclick = () => {
      for (const other of buttons) other.ariaPressed = String(other === button);
      draw();
    };
  }
  map.onmouseleave = (event) => showTip(event, "");
  new ResizeObserver(draw).observe(map);
  draw();
}

const articles = [...document.querySelectorAll("article")];
articles.forEach(treemap);
document.getElementById("choose")?.addEventListener("change", ({ target }) => {
  articles.forEach((article, index) => (article.hidden = index !== target.selectedIndex));
});
