// The map. A tile holds three planes of bytes; positions are in cells, with north up the y axis.
const LAYERS = ["level", "passes", "temperature"], PLANE = TILE * TILE;
const map = {
  tiles: new Map(), bounds: null, layer: null, palette: null, paletteKey: "",
  drum: null, centre: null, heading: 0, spanM: 24, whole: false,
};

function forgetTiles() {
  map.tiles.clear();
  map.bounds = map.centre = null;
}

function takeTiles(tiles) {
  for (const [east, north, text] of tiles) {
    const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    const key = `${east},${north}`, picture = map.tiles.get(key)?.picture;
    map.tiles.set(key, { x: east * TILE, y: north * TILE, bytes, picture, paintedWith: null });
    const box = (map.bounds ??= [Infinity, Infinity, -Infinity, -Infinity]);
    for (let cell = 0; cell < PLANE; cell++) {
      if (!bytes[PLANE + cell]) continue;
      const x = east * TILE + (cell % TILE), y = north * TILE + Math.floor(cell / TILE);
      box[0] = Math.min(box[0], x); box[1] = Math.min(box[1], y);
      box[2] = Math.max(box[2], x + 1); box[3] = Math.max(box[3], y + 1);
    }
  }
}

function takeDrum(drum) {
  map.drum = drum;
  if (!drum) return;
  // Turn the map slowly, or it would shake with every twitch of the heading.
  const turn = drum[2] === null ? 0 : ((drum[2] - map.heading + 540) % 360) - 180;
  map.heading = (map.heading + turn * (Math.abs(turn) > 45 ? 1 : 0.15) + 360) % 360;
  map.centre = drum;
}

function setPalette(layer, rows) {
  const key = layer + JSON.stringify(rows);
  if (key === map.paletteKey) return;
  map.paletteKey = key;
  map.palette = new Uint32Array(256);
  map.palette.plane = LAYERS.indexOf(layer) * PLANE;
  for (const [low, high, colour] of rows) {
    const rgba = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)).concat(255);
    map.palette.fill(new Uint32Array(Uint8Array.from(rgba).buffer)[0], low, high + 1);
  }
}

function pictureOf(tile) {
  if (tile.paintedWith === map.palette) return tile.picture;
  const image = new ImageData(TILE, TILE), pixels = new Uint32Array(image.data.buffer);
  for (let cell = 0; cell < PLANE; cell++) {
    if (tile.bytes[PLANE + cell]) pixels[cell] = map.palette[tile.bytes[map.palette.plane + cell]];
  }
  tile.picture ??= Object.assign(document.createElement("canvas"), { width: TILE, height: TILE });
  tile.picture.getContext("2d").putImageData(image, 0, 0);
  tile.paintedWith = map.palette;
  return tile.picture;
}

// Returns a cleared context whose unit is a CSS pixel, with the canvas's size and the size of a rem.
function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas, ratio = devicePixelRatio;
  const size = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d"), style = getComputedStyle(document.documentElement);
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = `700 ${style.fontSize} ${style.fontFamily}`;
  return [pen, width, height, parseFloat(style.fontSize)];
}

// Following the drum, the roller's front is up. The whole job has north up.
function viewpoint(width, height) {
  const box = map.bounds;
  if (map.centre && !(map.whole && box)) {
    return [map.centre[0], map.centre[1], (height * CELL_M) / map.spanM, map.heading];
  }
  if (!box) return null;
  const scale = 0.8 * Math.min(width / (box[2] - box[0] + 10), height / (box[3] - box[1] + 10));
  return [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2, scale, 0];
}

function drawMap(canvas, drumWidthM) {
  const [pen, width, height, rem] = surface(canvas), view = viewpoint(width, height);
  if (!view || !width) return;
  const [x, y, scale, heading] = view, reach = Math.hypot(width, height) / 2 / scale + TILE;
  pen.save();
  pen.translate(width / 2, height / 2);
  pen.rotate((-heading * Math.PI) / 180);
  pen.scale(scale, -scale);
  pen.imageSmoothingEnabled = scale < 1;
  const side = TILE + 0.7 / scale; // overlapping hides the seams
  for (const tile of map.tiles.values()) {
    if (Math.abs(tile.x - x) > reach || Math.abs(tile.y - y) > reach) continue;
    pen.drawImage(pictureOf(tile), tile.x - x, tile.y - y, side, side);
  }
  if (map.drum) {
    pen.translate(map.drum[0] - x, map.drum[1] - y);
    pen.scale(1 / scale, -1 / scale);
    drawDrum(pen, Math.max((drumWidthM / CELL_M) * scale, rem), rem);
  }
  pen.restore();
  drawCompass(pen, heading, rem);
  drawRuler(pen, scale / CELL_M, width, height, rem);
}

function drawDrum(pen, width, rem) {
  const [, , heading, forward] = map.drum, ahead = forward ? -rem : rem;
  pen.beginPath();
  if (heading === null) {
    pen.arc(0, 0, rem / 2, 0, 2 * Math.PI);
  } else {
    pen.rotate((heading * Math.PI) / 180);
    pen.rect(-width / 2, -rem / 4, width, rem / 2);
    pen.moveTo(-rem / 2, ahead / 2); pen.lineTo(0, 1.4 * ahead); pen.lineTo(rem / 2, ahead / 2);
    pen.closePath();
  }
  pen.strokeStyle = "#fff"; pen.lineWidth = 5;
  pen.stroke(); pen.fill();
}

function drawCompass(pen, heading, rem) {
  pen.save();
  pen.translate(1.9 * rem, 1.9 * rem);
  pen.rotate((-heading * Math.PI) / 180);
  pen.fillStyle = "#fff"; pen.beginPath(); pen.arc(0, 0, 1.5 * rem, 0, 2 * Math.PI); pen.fill();
  pen.fillStyle = "#000"; pen.beginPath();
  pen.moveTo(0, -1.5 * rem); pen.lineTo(0.45 * rem, -0.7 * rem); pen.lineTo(-0.45 * rem, -0.7 * rem); pen.fill();
  pen.rotate((heading * Math.PI) / 180);
  pen.textAlign = "center"; pen.textBaseline = "middle";
  pen.fillText("N", 0, 0);
  pen.restore();
}

function drawRuler(pen, pixelsPerM, width, height, rem) {
  const [unit, pixels] = usUnits ? ["ft", pixelsPerM * 0.3048] : ["m", pixelsPerM];
  const most = width / 4 / pixels, decade = 10 ** Math.floor(Math.log10(most));
  const length = decade * [5, 2, 1].find((step) => step * decade <= most);
  pen.fillStyle = "#fff";
  pen.fillRect(0, height - 2.2 * rem, Math.max(length * pixels, 4 * rem) + rem, 2.2 * rem);
  pen.fillStyle = "#000";
  pen.fillRect(rem / 2, height - 0.7 * rem, length * pixels, rem / 4);
  pen.fillText(`${length} ${unit}`, rem / 2, height - rem);
}
